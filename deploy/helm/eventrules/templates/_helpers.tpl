{{- define "eventrules.name" -}}
{{- $name := ternary .Release.Name (printf "%s-eventrules" .Release.Name) (contains "eventrules" .Release.Name) -}}
{{- $name | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{/*
A running pod reloads its ConfigMap, however long its successor takes to start. Rules meant for a
dry run, or for fewer namespaces, must never reach a pod with the old arguments.
*/}}
{{- define "eventrules.rulesName" -}}
{{- include "eventrules.name" . }}{{ if .Values.dryRun }}-dry-run{{ end -}}
{{- with concat (.Values.namespaces | default list) (.Values.extraArgs | default list) -}}
-{{ toJson . | sha256sum | trunc 8 }}
{{- end -}}
{{- end -}}

{{- define "eventrules.account" -}}
{{- .Values.serviceAccount.name | default (include "eventrules.name" .) -}}
{{- end -}}

{{- define "eventrules.role" -}}
{{- printf "eventrules:%s:%s" .Release.Namespace (include "eventrules.account" .) -}}
{{- end -}}

{{- define "eventrules.selector" -}}
app.kubernetes.io/name: eventrules
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "eventrules.labels" -}}
{{ include "eventrules.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{- define "eventrules.metadata" -}}
name: {{ include "eventrules.name" . | quote }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "eventrules.labels" . | nindent 2 }}
{{- end -}}

{{/* Empty unless one of these arguments is -n. */}}
{{- define "eventrules.narrows" -}}
{{- range . }}{{ if regexMatch "^(-n|--namespace(=|$))" . }}true{{ end }}{{ end -}}
{{- end -}}

{{/* Empty if turned off. An absent value means on. */}}
{{- define "eventrules.admissionEnabled" -}}
{{- if ne (toString (.Values.admission | default dict).enabled) "false" }}true{{ end -}}
{{- end -}}
