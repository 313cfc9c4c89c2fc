{{- if .Values.rbac.create }}
{{- /* ADMIT rules may need no permissions. So may rules with no object, which set `inbox`. */}}
{{- if and .Values.rules (not (or .Values.rbac.roles .Values.rbac.clusterRules (hasKey .Values.rbac "inbox") (.Values.admission | default dict).policies)) }}
  {{- fail "the rules have no permissions: use `eventrules rbac RULES... --helm-values`, or set rbac.create=false" }}
{{- end }}

{{- /* One role for each namespace. The empty one stands for the whole cluster. */}}
{{- $byNamespace := dict "" .Values.rbac.clusterRules }}
{{- if not .Values.dryRun }}
  {{- $leases := dict "apiGroups" (list "coordination.k8s.io") "resources" (list "leases") }}
  {{- $create := merge (dict "verbs" (list "create")) $leases }}
  {{- $renew := merge (dict "verbs" (list "get" "update") "resourceNames" (list (include "eventrules.name" .))) $leases }}
  {{- $own := list $create $renew }}
  {{- if .Values.rbac.inbox }}
    {{- $own = append $own (include "eventrules.inboxRule" . | fromYaml) }}
    {{- $own = append $own (dict "apiGroups" (list "") "resources" (list "events") "verbs" (list "create")) }}
  {{- end }}
  {{- $_ := set $byNamespace .Release.Namespace $own }}
{{- end }}
{{- range .Values.rbac.roles }}
  {{- $namespace := required "each of rbac.roles needs a namespace" .namespace }}
  {{- $_ := set $byNamespace $namespace (concat .rules (get $byNamespace $namespace | default list)) }}
{{- end }}

{{- $account := include "eventrules.account" . }}
{{- $name := include "eventrules.role" . }}
{{- range $namespace, $rules := $byNamespace }}
{{- if $rules }}
{{- $kind := ternary "ClusterRole" "Role" (empty $namespace) }}
{{- $metadata := dict "name" $name "labels" (include "eventrules.labels" $ | fromYaml) }}
{{- if $namespace }}{{ $_ := set $metadata "namespace" $namespace }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  {{- toYaml $rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ $name | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ $account | quote }}
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
{{- end }}
{{- end }}
