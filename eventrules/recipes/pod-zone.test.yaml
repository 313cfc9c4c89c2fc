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
  - name: refuses another spelling of true
    object: {metadata: {labels: {eventrules.io/copy-zone: "yes"}}}
    expect:
      - refused: set the label eventrules.io/copy-zone to true
  - name: copies the labels that it is given
    params: {labels: [region, rack]}
    lookups: [{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {region: west, rack: r1, os: linux}}}]
    expect:
      - patch: {metadata: {labels: {region: west, rack: r1, os: null}}}
  - name: corrects the zone of a pod without a controller
    object: {metadata: {labels: &other {topology.kubernetes.io/zone: west-b}}}
    expect: &copied
      - patch: {metadata: {labels: {topology.kubernetes.io/zone: west-a}}}
  - name: copies the zone to a controller's pod
    object: {metadata: {ownerReferences: &owners [{kind: ReplicaSet, name: broker, controller: true}]}}
    expect: *copied
  - name: does not change a label that a controller may select by
    object: {metadata: {labels: *other, ownerReferences: *owners}}
    expect:
      - refused: its controller would make another pod
