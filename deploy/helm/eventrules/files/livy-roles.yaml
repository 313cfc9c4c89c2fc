# What `eventrules rbac livy-tolerations.yaml --helm-values` prints, without and with --dry-run.
run:
  - namespace: livy
    rules:
      - {apiGroups: [""], resources: [events], verbs: [create]}
      - {apiGroups: [""], resources: [pods], verbs: [get, list, patch, watch]}
dryRun:
  - namespace: livy
    rules:
      - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
