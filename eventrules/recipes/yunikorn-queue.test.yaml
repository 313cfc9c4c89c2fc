defaults:
  object:
    apiVersion: v1
    kind: Pod
    metadata: {name: etl-driver, namespace: etl, labels: {spark-role: driver}}
    spec:
      schedulerName: yunikorn
      schedulingGates: [{name: eventrules.io/queue}]
  lookups:
    - {apiVersion: v1, kind: Namespace, metadata: {name: etl, labels: {eventrules.io/queue: root.etl}}}
cases:
  - name: sets the queue and removes the gate
    expect: &queued
      - patch:
          metadata: {labels: {yunikorn.apache.org/queue: root.etl}}
          spec: {schedulingGates: null}
  - name: the namespace's queue wins over the driver's
    object: {metadata: {labels: {yunikorn.apache.org/queue: root.vip}}}
    expect: *queued
  - name: refuses while the namespace names no queue
    lookups: [{apiVersion: v1, kind: Namespace, metadata: {name: etl}}]
    expect:
      - refused: etl has no label eventrules.io/queue
  - name: only warns about an ungated driver
    object: {spec: {schedulingGates: null}}
    expect:
      - event: {type: Warning, reason: NoQueue}
  - name: does not warn while another gate leaves time to set a queue
    object: {spec: {schedulingGates: [{name: example.com/quota}]}}
    expect: nothing
  - name: warns once that gate is gone
    object: {spec: {schedulingGates: null}}
    oldObject: {spec: {schedulingGates: [{name: example.com/quota}]}}
    expect:
      - event: {type: Warning, reason: NoQueue}
  - name: ignores an ungated driver that has a queue
    object:
      metadata: {labels: {yunikorn.apache.org/queue: root.bi}}
      spec: {schedulingGates: null}
    expect: nothing
  - name: refuses a gated driver of another scheduler
    object: {spec: {schedulerName: default-scheduler}}
    expect:
      - refused: "create this driver with schedulerName: yunikorn"
  - name: refuses a gated executor
    object: {metadata: {labels: {spark-role: executor}}}
    expect:
      - refused: only a Spark driver
  - name: refuses a gated pod that is not Spark's
    object: {metadata: {labels: null}}
    expect:
      - refused: only a Spark driver
  - name: ignores an ungated driver of another scheduler
    object: {spec: {schedulerName: default-scheduler, schedulingGates: null}}
    expect: nothing
  - name: ignores an ungated executor
    object: {metadata: {labels: {spark-role: executor}}, spec: {schedulingGates: null}}
    expect: nothing
