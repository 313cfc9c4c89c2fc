defaults:
  object:
    apiVersion: v1
    kind: Pod
    metadata:
      name: node-agent-x7k2p
      namespace: kube-system
      labels: {eventrules.io/untaint: "true"}
      ownerReferences: [{kind: DaemonSet, name: node-agent}]
    spec: {nodeName: n1}
    status:
      conditions: [{type: Ready, status: "True"}]
  lookups:
    - apiVersion: v1
      kind: Node
      metadata: {name: n1}
      spec:
        taints: [{key: eventrules.io/starting, effect: NoSchedule}, {key: gpu, effect: NoSchedule}]
cases:
  - name: removes that taint alone
    expect:
      - {target: n1, patch: {spec: {taints: [{key: gpu}]}}}
  - name: leaves a node that lacks it
    lookups: [{apiVersion: v1, kind: Node, metadata: {name: n1}}]
    expect:
      - {target: n1, unchanged: patch}
  - name: waits until the pod is ready
    object: {status: {conditions: [{type: Ready, status: "False"}]}}
    expect: nothing
  - name: refuses another DaemonSet
    object: {metadata: {ownerReferences: [{kind: DaemonSet, name: logs}]}}
    expect:
      - refused: only the pods of the DaemonSet node-agent
  - name: refuses another spelling of true
    object: {metadata: {labels: {eventrules.io/untaint: "yes"}}}
    expect:
      - refused: set the label eventrules.io/untaint to true
  - name: serves the DaemonSet and the taint that it is given
    params: {namespace: gpu, daemonSet: drivers, taint: gpu}
    object: {metadata: {namespace: gpu, ownerReferences: [{kind: DaemonSet, name: drivers}]}}
    expect:
      - {target: n1, patch: {spec: {taints: [{key: eventrules.io/starting}]}}}
  - name: ignores a look-alike in another namespace
    object: {metadata: {namespace: tenant}}
    expect: nothing
  - name: ignores a pod without the label
    object: {metadata: {labels: null}}
    expect: nothing
