defaults:
  object:
    apiVersion: v1
    kind: Pod
    metadata:
      name: broker-0
      labels: {eventrules.io/copy-zone: "true"}
    spec: {nodeName: n1}
  lookups:
    - {apiVersion: v1, kind: Node, metadata: {name: n1, labels: {topology.kubernetes.io/zone: west-a}}}
    - {apiVersion: v1, kind: Node, metadata: {name: n2}}
cases:
  - name: copies the zone
    expect:
      - patch: {metadata: {labels: {topology.kubernetes.io/zone: west-a}}}
  - name: refuses while the node has no zone
    object: {spec: {nodeName: n2}}
    expect:
      - refused: n2 has no label topology.kubernetes.io/zone
  - name: waits until the pod is bound
    object: {spec: {nodeName: null}}
    expect: nothing
  - name: ignores a pod without the label
    object: {metadata: {labels: null}}
    expect: nothing
