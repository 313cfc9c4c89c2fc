{{- if .Values.serviceMonitor.enabled -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "eventrules.metadata" . | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "eventrules.selector" . | nindent 4 }}
  ports:
    - name: http
      port: 8080
      targetPort: http
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "eventrules.name" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (dict) (.Values.serviceMonitor.labels | default dict) (include "eventrules.labels" . | fromYaml) | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "eventrules.selector" . | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      interval: {{ .Values.serviceMonitor.interval | quote }}
{{- end }}
