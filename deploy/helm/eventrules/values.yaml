# No image is published. docs/install.md says how to build and push one.
image:
  repository: eventrules
  tag: "" # Default: the chart's appVersion.
  digest: "" # If set, it is used instead of the tag.
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The text of rule files, by name. Required.
# `eventrules rbac RULES... --helm-values` prints `rules`, `rbac`, `admission.policies` and `webhooks`.
rules: {}
rbac:
  create: true # false: you grant the permissions, those for the Lease included.
  roles: [] # [{namespace: NAME, rules: [POLICY RULES]}]
  clusterRules: []
  # inbox: true # Lets rules with no object store requests and ticks, in the release's namespace.
webhooks:
  enabled: false # Adds the port, its Service and, for several replicas, a PodDisruptionBudget.
  variables: [] # Those that `auth` reads. An install fails if env and envFrom lack one.
admission:
  apiVersion: "" # v1 or v1beta1. Default: the newest that the cluster serves.
  policies: [] # [{rule: NAME, policy: SPEC, binding: SPEC}]
serviceAccount:
  create: true
  name: "" # Default: the Deployment's name.
  annotations: {}

# These restrict a release. They are unset, so that an upgrade which leaves one out can be refused.
# dryRun: true
# namespaces: [team-a] # Narrows the rules, as -n does.
# admission: {enabled: false} # ADMIT rules do nothing, and need no MutatingAdmissionPolicy.

# replicas: 2 # One leads. The others stand by. Default: 1, or 2 if webhooks store requests.
logFormat: json
extraArgs: []

# For `fromEnv` in http triggers and webhooks.
env: [] # [{name: HOOK_URL, valueFrom: {secretKeyRef: {name: hooks, key: url}}}]
envFrom: [] # [{secretRef: {name: hooks}}]

# For example, for a private CA that http triggers trust. See docs/install.md.
extraVolumes: [] # [{name: private-ca, configMap: {name: private-ca}}]
extraVolumeMounts: [] # [{name: private-ca, mountPath: /etc/private-ca}]

serviceMonitor:
  enabled: false # Needs the Prometheus operator. Adds a Service too.
  interval: 30s
  labels: {}

resources:
  requests: {cpu: 50m, memory: 128Mi}
  limits: {memory: 512Mi}
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
topologySpreadConstraints: []
priorityClassName: ""
