defaults:
  object:
    apiVersion: v1
    kind: Pod
    metadata: {name: etl-driver, namespace: etl, labels: {spark-role: driver}}
  lookups:
    - &namespace
      apiVersion: v1
      kind: Namespace
      metadata: {name: etl, labels: {eventrules.io/scheduler: yunikorn, eventrules.io/queue: root.etl}}
cases:
  - name: a driver gets the scheduler and the gate
    expect:
      - &named {patch: {spec: {schedulerName: yunikorn, schedulingGates: null}}}
      - &gated {patch: {spec: {schedulerName: yunikorn, schedulingGates: [{name: eventrules.io/queue}]}}}
  - name: a driver that has the scheduler gets the gate
    object: {spec: {schedulerName: yunikorn}}
    expect: [*gated]
  - name: an executor gets no gate
    object: {metadata: {labels: {spark-role: executor}}}
    expect: [*named]
  - name: no gate for a driver that names a queue
    object: {metadata: {labels: {yunikorn.apache.org/queue: root.bi}}}
    expect: [*named]
  - name: no gate for a driver that names a queue in the older label
    object: {metadata: {labels: {queue: root.bi}}}
    expect: [*named]
  - name: no gate for a driver that names a queue in the annotation
    object: {metadata: {annotations: {yunikorn.apache.org/queue: root.bi}}}
    expect: [*named]
  - name: no gate where the namespace names no queue
    lookups: [{<<: *namespace, metadata: {name: etl, labels: {eventrules.io/scheduler: yunikorn}}}]
    expect: [*named]
  - name: ignores a driver that names another scheduler
    object: {spec: {schedulerName: volcano}}
    expect: nothing
  - name: ignores other pods
    object: {metadata: {labels: null}}
    expect: nothing
  - name: a queue alone does not opt a namespace in
    lookups: [{<<: *namespace, metadata: {name: etl, labels: {eventrules.io/queue: root.etl}}}]
    expect: nothing
  - name: ignores a namespace with another use's value
    params: {optIn: trial}
    expect: nothing
