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
  - name: warns about a pod that the default scheduler took
    object: {spec: {schedulerName: default-scheduler, nodeName: n1}}
    expect:
      - event: {type: Warning, reason: NotVolcano}
---
defaults:
  object:
    apiVersion: v1
    kind: Pod
    metadata:
      name: etl-exec-1
      creationTimestamp: "2029-12-31T23:58:00Z"
      labels: {spark-role: executor}
      annotations: {scheduling.k8s.io/group-name: etl-group}
    spec: {schedulerName: volcano}
  lookups:
    - {apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, metadata: {name: etl-group, namespace: default}}
cases:
  - name: ignores an executor whose group exists
    expect: nothing
  - name: warns about an executor that names another group, and creates none
    object: {metadata: {annotations: &other {scheduling.k8s.io/group-name: elt-group}}}
    expect:
      - event: {type: Warning, reason: NoPodGroup}
  - name: gives someone else a minute to create it
    object: {metadata: {annotations: *other, creationTimestamp: "2029-12-31T23:59:30Z"}}
    expect: nothing
  - name: ignores an executor that has a node
    object: {metadata: {annotations: *other}, spec: {nodeName: n1}}
    expect: nothing
  - name: ignores an executor that names no group
    object: {metadata: {annotations: null}}
    expect: nothing
