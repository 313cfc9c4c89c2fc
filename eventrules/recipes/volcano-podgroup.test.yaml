defaults:
  object:
    apiVersion: v1
    kind: Pod
    metadata:
      name: etl-driver
      labels: {spark-role: driver}
      annotations: {scheduling.k8s.io/group-name: etl-group}
    spec: {schedulerName: volcano}
cases:
  - name: creates a group that the driver owns
    expect:
      - create:
          kind: PodGroup
          metadata:
            name: etl-group
            ownerReferences: [{kind: Pod, name: etl-driver}]
          spec: {minMember: 1, queue: null, minResources: null}
  - name: takes the queue and the resources from annotations
    object:
      metadata:
        annotations:
          scheduling.volcano.sh/queue-name: batch
          eventrules.io/min-resources: '{"cpu": "5", "memory": "20Gi"}'
    expect:
      - create:
          spec: {queue: batch, minResources: {cpu: "5", memory: 20Gi}}
  - name: takes an empty annotation as none
    object:
      metadata:
        annotations: {scheduling.volcano.sh/queue-name: "", eventrules.io/min-resources: ""}
    expect:
      - create: {spec: {minMember: 1, queue: null, minResources: null}}
  - name: fails on resources that are not JSON
    object: {metadata: {annotations: {eventrules.io/min-resources: cpu=5}}}
    expect:
      - failed: parse_json
  - name: leaves a group that exists
    lookups:
      - {apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, metadata: {name: etl-group, namespace: default}}
    expect:
      - unchanged: create
  - name: ignores a driver that names no group
    object: {metadata: {annotations: null}}
    expect: nothing
  - name: ignores a driver that has a node
    object: {spec: {nodeName: n1}}
    expect: nothing
  - name: ignores executors
    object: {metadata: {labels: {spark-role: executor}}}
    expect: nothing
