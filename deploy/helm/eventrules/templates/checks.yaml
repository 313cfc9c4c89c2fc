{{- /* Values that would install without complaint, and then not do what they say. */ -}}
{{- if regexMatch "[:@][^/]*$" .Values.image.repository }}
  {{- fail "image.repository ends in a tag or a digest: use image.tag or image.digest" }}
{{- end }}
{{- if not .Values.rules }}
  {{- fail "there are no rules. Run `eventrules rbac RULES... --helm-values > rule-values.yaml`, and add --values rule-values.yaml. Helm resets the values that an upgrade leaves out: to keep those that you gave before, add --reset-then-reuse-values" }}
{{- end }}
{{- range .Values.extraArgs }}
  {{- $flag := splitList "=" . | first }}
  {{- if eq $flag "--dry-run" }}
    {{- fail "extraArgs: --dry-run would keep the roles that write: use the value dryRun" }}
  {{- else if has $flag (list "--lease" "--listen") }}
    {{- fail (printf "extraArgs: %s is the chart's to set, since the roles and the probes depend on it" $flag) }}
  {{- else if eq $flag "--webhooks" }}
    {{- fail "extraArgs: --webhooks would have no Service: use the value webhooks.enabled" }}
  {{- else if has $flag (list "--once" "--from") }}
    {{- fail (printf "extraArgs: %s would end the pod, again and again" $flag) }}
  {{- else if and (include "eventrules.narrows" (list $flag)) ($.Values.admission | default dict).policies (include "eventrules.admissionEnabled" $) }}
    {{- fail (printf "extraArgs: %s would not narrow the policies of ADMIT rules: use the value namespaces" $flag) }}
  {{- end }}
{{- end }}
{{- range .Values.extraVolumes }}
  {{- if eq (toString .name) "rules" }}
    {{- fail "extraVolumes: the name rules is the chart's own: choose another" }}
  {{- end }}
{{- end }}
