{{- /*
Helm resets each value that an upgrade leaves out. So a value that restricts the running release has
no default, and an upgrade must keep it or lift it by name. `helm template` finds no release.
*/ -}}
{{- $running := dict }}
{{- if and .Release.IsUpgrade .Values.rules }}
  {{- $running = lookup "apps/v1" "Deployment" .Release.Namespace (include "eventrules.name" .) }}
{{- end }}
{{- if $running }}
  {{- $arguments := list }}
  {{- range $running.spec.template.spec.containers }}
    {{- if eq .name "eventrules" }}{{ $arguments = .args }}{{ end }}
  {{- end }}
  {{- $resets := "and Helm resets the values that an upgrade leaves out" }}
  {{- if and (has "--dry-run" $arguments) (not (hasKey .Values "dryRun")) }}
    {{- fail (printf "the release is a dry run, %s. To keep it, add --set dryRun=true. To let the rules write, add --set dryRun=false" $resets) }}
  {{- end }}
  {{- if and (include "eventrules.narrows" $arguments) (not (hasKey .Values "namespaces")) (not (include "eventrules.narrows" .Values.extraArgs)) }}
    {{- fail (printf "the release is narrowed to some namespaces, %s. To keep that, give `namespaces` again. To let the rules act wherever they watch, add --set-json 'namespaces=[]'" $resets) }}
  {{- end }}
  {{- /* Helm would write the new rules, and only then fail at the Role. */}}
  {{- $role := include "eventrules.role" . }}
  {{- range ternary .Values.rbac.roles list .Values.rbac.create }}
    {{- if and .namespace (not (lookup "rbac.authorization.k8s.io/v1" "Role" .namespace $role)) (not (lookup "v1" "Namespace" "" .namespace)) }}
      {{- fail (printf "the rules need a Role in the namespace %s, which does not exist: create it first" .namespace) }}
    {{- end }}
  {{- end }}
  {{- $admission := .Values.admission | default dict }}
  {{- if and (dig "metadata" "annotations" "eventrules.io/admission" "" $running) $admission.policies (not (hasKey $admission "enabled")) }}
    {{- fail (printf "the release has its ADMIT rules turned off, %s. To keep that, add --set admission.enabled=false. To install their policies, add --set admission.enabled=true" $resets) }}
  {{- end }}
{{- end }}
