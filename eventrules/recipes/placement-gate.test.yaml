defaults:
  object:
    apiVersion: v1
    kind: Pod
    metadata:
      name: etl-driver
      annotations: {eventrules.io/flavors: spot}
cases:
  - name: gates a pod that names a flavor
    expect:
      - patch: {spec: {schedulingGates: [{name: eventrules.io/placement}]}}
  - name: keeps the pod's other gates
    object: {spec: {schedulingGates: [{name: example.com/quota}]}}
    expect:
      - patch: {spec: {schedulingGates: [{name: eventrules.io/placement}, {name: example.com/quota}]}}
  - name: adds no second gate to one from a pod template
    object: {spec: {schedulingGates: [{name: eventrules.io/placement}]}}
    expect:
      - unchanged: patch
  - name: ignores a pod without the annotation
    object: {metadata: {annotations: null}}
    expect: nothing
  - name: ignores an annotation that names no flavor
    object: {metadata: {annotations: {eventrules.io/flavors: " , "}}}
    expect: nothing
  - name: ignores a pod that Kueue manages
    object: {metadata: {labels: {kueue.x-k8s.io/managed: "true"}}}
    expect: nothing
  - name: ignores a pod of a Kueue pod set
    object: {metadata: {labels: {kueue.x-k8s.io/podset: main}}}
    expect: nothing
  - name: ignores a pod that Kueue is about to take
    object: {metadata: {labels: {kueue.x-k8s.io/queue-name: batch}}}
    expect: nothing
  - name: ignores a pod with a Kueue gate
    object: {spec: {schedulingGates: [{name: kueue.x-k8s.io/topology}]}}
    expect: nothing
