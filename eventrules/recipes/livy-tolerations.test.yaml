defaults:
  object:
    apiVersion: v1
    kind: Pod
    metadata: {name: livy-session-7-driver, namespace: livy}
    spec:
      tolerations: [{key: own, operator: Exists}]
cases:
  - name: adds the toleration and keeps the pod's own
    expect: &tolerated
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
  - name: knows the executor of a job that sets its appName by Livy's tag
    object: {metadata: {name: nightly-etl-1f-exec-1, labels: {spark-app-tag: livy-session-7-q2hc8kzu}}}
    expect: *tolerated
  - name: ignores a batch
    object: &batch {metadata: {name: report-driver, labels: {spark-app-tag: livy-batch-3-x0b1m7ta}}}
    expect: nothing
  - name: takes a batch with a second prefix
    params: {prefix: [livy-session-, livy-batch-]}
    object: *batch
    expect: *tolerated
  - name: takes every Spark pod by its label
    params: &spark {prefix: [], labels: spark-role, namespaces: []}
    object: {metadata: {name: etl-driver, namespace: etl, labels: {spark-role: driver}}}
    expect: *tolerated
  - name: and then no other pod
    params: *spark
    expect: nothing
  - name: adds other tolerations
    params: {tolerations: {key: spark, operator: Exists}}
    expect:
      - patch: {spec: {tolerations: [{key: own}, {key: spark, operator: Exists}]}}
  - name: marks no pod as done if there is nothing to add
    params: {tolerations: []}
    expect: nothing
