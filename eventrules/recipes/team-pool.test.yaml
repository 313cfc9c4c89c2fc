defaults:
  object: {apiVersion: v1, kind: Pod, metadata: {name: report, namespace: bi}}
  lookups:
    - {apiVersion: v1, kind: Namespace, metadata: {name: bi, labels: {eventrules.io/team: analytics}}}
cases:
  - name: sets the pool and the class
    expect:
      - &pool
        patch:
          spec:
            nodeSelector: {pool: analytics}
            # Every pod has the first two.
            tolerations: [{}, {}, {key: pool, value: analytics, effect: NoSchedule}]
      - &class {patch: {spec: {priorityClassName: analytics}}}
  - name: a pod that selects the pool gets the toleration
    object: {spec: {nodeSelector: {pool: analytics}}}
    expect: [*pool, *class]
  - name: a pod keeps its own class
    object: {spec: {priorityClassName: urgent}}
    expect: [*pool]
  - name: a pod keeps its own pool
    object: {spec: {nodeSelector: {pool: gpu}}}
    expect: [*class]
  - name: no pool for a pod that has a node
    object: {spec: {nodeName: n1}}
    expect: [*class]
  - name: no pool for a DaemonSet's pod
    object:
      metadata: {ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: agent, uid: u1}]}
    expect: [*class]
  - name: ignores another team's namespace
    lookups: [{apiVersion: v1, kind: Namespace, metadata: {name: bi, labels: {eventrules.io/team: web}}}]
    expect: nothing
