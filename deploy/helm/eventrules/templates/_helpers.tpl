{{- define "eventrules.name" -}}
{{- $name := ternary .Release.Name (printf "%s-eventrules" .Release.Name) (contains "eventrules" .Release.Name) -}}
{{- $name | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{/*
A running pod reloads its ConfigMap, however long its successor takes to start. Rules meant for a
dry run, or for fewer namespaces, must never reach a pod with the old arguments. Nor must a webhook
reach a pod that lacks its port or its secret. A new name also replaces the pods.
*/}}
{{- define "eventrules.rulesName" -}}
{{- include "eventrules.name" . }}{{ if .Values.dryRun }}-dry-run{{ end -}}
{{- $needs := concat (.Values.namespaces | default list) (.Values.extraArgs | default list) -}}
{{- if (.Values.webhooks).enabled -}}
{{- $needs = concat $needs (list "--webhooks") (.Values.webhooks.variables | default list) -}}
{{- end -}}
{{- with $needs -}}
-{{ toJson . | sha256sum | trunc 8 }}
{{- end -}}
{{- end -}}

{{- define "eventrules.webhooksName" -}}
{{- include "eventrules.name" . | trunc 54 | trimSuffix "-" }}-webhooks
{{- end -}}

{{/* With one replica, a node's drain would leave none to take requests. */}}
{{- define "eventrules.replicas" -}}
{{- if hasKey .Values "replicas" }}{{ .Values.replicas }}
{{- else if and (.Values.webhooks).enabled (not .Values.dryRun) }}2
{{- else }}1
{{- end -}}
{{- end -}}

{{- define "eventrules.account" -}}
{{- .Values.serviceAccount.name | default (include "eventrules.name" .) -}}
{{- end -}}

{{- define "eventrules.role" -}}
{{- printf "eventrules:%s:%s" .Release.Namespace (include "eventrules.account" .) -}}
{{- end -}}

{{- define "eventrules.inboxRule" -}}
apiGroups: [apps]
resources: [controllerrevisions]
verbs: [create, delete, get, list, patch, watch]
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
