{{- /*
A pod that lacks the secret of a webhook becomes ready, and refuses each request. A source that is
not found may yet come: the kubelet waits for it, unless it is optional. `helm template` finds none.
*/ -}}
{{- if (.Values.webhooks).enabled }}
{{- $missing := .Values.webhooks.variables | default list }}
{{- range .Values.env }}
  {{- if or .value .valueFrom }}{{ $missing = without $missing .name }}{{ end }}
{{- end }}
{{- range $source := .Values.envFrom }}
  {{- range $kind, $reference := dict "Secret" .secretRef "ConfigMap" .configMapRef }}
    {{- if and $missing ($reference).name }}
      {{- $found := lookup "v1" $kind $.Release.Namespace $reference.name }}
      {{- if not (or $found $reference.optional) }}{{ $missing = list }}{{ end }}
      {{- range $key, $value := $found.data }}
        {{- if $value }}{{ $missing = without $missing (print ($source.prefix | default "") $key) }}{{ end }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}
{{- with $missing }}
  {{- fail (printf "a webhook would refuse every request, since neither env nor envFrom sets %s. Put each in a Secret, and name that in envFrom. If they are set in another way, add --set-json 'webhooks.variables=[]'" (join ", " .)) }}
{{- end }}
{{- end }}
