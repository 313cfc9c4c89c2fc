{{- if (.Values.webhooks).enabled -}}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "eventrules.webhooksName" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "eventrules.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "eventrules.selector" . | nindent 4 }}
  ports:
    - name: webhooks
      port: 80
      {{- /* By name, so that a rollout sends nothing to an old pod that lacks the port. */}}
      targetPort: webhooks
{{- $version := .Capabilities.KubeVersion.Version }}
{{- if and (gt (include "eventrules.replicas" . | int) 1) (semverCompare ">=1.21-0" $version) }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "eventrules.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  {{- if semverCompare ">=1.27-0" $version }}
  {{- /* Pods that cannot start take no requests, and must not hold up a drain. */}}
  unhealthyPodEvictionPolicy: AlwaysAllow
  {{- end }}
  selector:
    matchLabels:
      {{- include "eventrules.selector" . | nindent 6 }}
{{- end }}
{{- end }}
