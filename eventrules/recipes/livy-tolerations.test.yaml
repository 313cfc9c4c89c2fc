defaults:
  object:
    apiVersion: v1
    kind: Pod
    metadata: {name: livy-session-7-driver, namespace: livy}
    spec:
      tolerations: [{key: own, operator: Exists}]
cases:
  - name: adds the toleration and keeps the pod's own
    expect:
      - patch:
          spec:
            tolerations:
              - {key: own}
              - {key: livy-only, operator: Equal, value: "true", effect: NoSchedule}
  - name: does not add it twice
    object:
      spec:
        tolerations: [{key: livy-only, value: "true", effect: NoSchedule}]
    expect:
      - unchanged: patch
  - name: ignores other names
    object: {metadata: {name: livy-0}}
    expect: nothing
  - name: ignores other namespaces
    object: {metadata: {namespace: default}}
    expect: nothing
  - name: ignores a pod that has a node
    object: {spec: {nodeName: n1}}
    expect: nothing
