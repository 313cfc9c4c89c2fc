defaults:
  object:
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: settings
      resourceVersion: "7"
      labels: &restart {eventrules.io/restart: "true"}
    data: {mode: new}
  lookups:
    - &deployment
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: mounts, labels: *restart}
      spec: {template: {spec: {volumes: [{name: a, configMap: {name: settings}}]}}}
    - <<: *deployment
      metadata: {name: reads, labels: *restart}
      spec: {template: {spec: {containers: [{name: a, envFrom: [{configMapRef: {name: settings}}]}]}}}
    - <<: *deployment
      metadata: {name: uses-another, labels: *restart}
      spec: {template: {spec: {volumes: [{name: a, configMap: {name: other}}]}}}
    - {<<: *deployment, metadata: {name: unlabelled}}
    - {<<: *deployment, metadata: {name: elsewhere, namespace: other, labels: *restart}}
cases:
  - name: restarts the labelled Deployments that use it
    oldObject: {data: {mode: old}}
    expect:
      - target: mounts
        patch: &restarted
          spec: {template: {metadata: {annotations: {eventrules.io/restarted-for: settings@7}}}}
      - {target: reads, patch: *restarted}
  - name: restarts nothing when it first sees the ConfigMap
    expect: nothing
  - name: restarts nothing for a change outside the data
    oldObject: {metadata: {annotations: {note: old}}}
    expect: nothing
  - name: ignores a ConfigMap without the label
    object: {metadata: {labels: null}}
    oldObject: {data: {mode: old}}
    expect: nothing
