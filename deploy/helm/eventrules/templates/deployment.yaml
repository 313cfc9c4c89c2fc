{{- $takesRequests := (.Values.webhooks).enabled -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "eventrules.metadata" . | nindent 2 }}
  {{- if not (include "eventrules.admissionEnabled" .) }}
  annotations:
    {{- /* For the next upgrade. See upgrade.yaml. */}}
    eventrules.io/admission: disabled
  {{- end }}
spec:
  replicas: {{ include "eventrules.replicas" . }}
  selector:
    matchLabels:
      {{- include "eventrules.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "eventrules.labels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "eventrules.account" . | quote }}
      enableServiceLinks: false
      {{- if $takesRequests }}
      {{- /* The usual 30 s, with 10 for preStop and 10 for the requests in flight. */}}
      terminationGracePeriodSeconds: 50
      {{- end }}
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: eventrules
          {{- with .Values.image }}
          {{- $version := ternary (printf ":%s" (.tag | default $.Chart.AppVersion)) (printf "@%s" .digest) (empty .digest) }}
          image: {{ print .repository $version | quote }}
          imagePullPolicy: {{ .pullPolicy }}
          {{- end }}
          args:
            - run
            - /etc/eventrules
            - --listen=:8080
            - --log-format={{ .Values.logFormat }}
            {{- if .Values.dryRun }}
            - --dry-run
            {{- else }}
            {{- /* Even one replica overlaps with its successor in a rolling update. */}}
            - --leader-elect
            - --lease={{ include "eventrules.name" . }}
            {{- end }}
            {{- if $takesRequests }}
            - --webhooks=:8081
            {{- end }}
            {{- range .Values.namespaces }}
            - {{ print "--namespace=" . | quote }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- range $key, $value := pick .Values "env" "envFrom" "resources" }}
          {{- if $value }}
          {{- dict $key $value | toYaml | nindent 10 }}
          {{- end }}
          {{- end }}
          ports:
            - name: http
              containerPort: 8080
          {{- if $takesRequests }}
            - name: webhooks
              containerPort: 8081
          {{- /* Proxies learn late that a pod is going. The `sleep` action needs Kubernetes 1.30. */}}
          lifecycle:
            preStop:
              exec:
                command: [python, -c, "import time; time.sleep(10)"]
          {{- end }}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: rules
              mountPath: /etc/eventrules
              readOnly: true
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: rules
          configMap:
            name: {{ include "eventrules.rulesName" . | quote }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- range $key, $value := pick .Values "affinity" "imagePullSecrets" "nodeSelector" "priorityClassName" "tolerations" "topologySpreadConstraints" }}
      {{- if $value }}
      {{- dict $key $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
