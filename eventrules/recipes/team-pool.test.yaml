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
  - name: the pool and the class are named after the team
    params: {team: web}
    lookups: [{apiVersion: v1, kind: Namespace, metadata: {name: bi, labels: {eventrules.io/team: web}}}]
    expect:
      - patch: {spec: {nodeSelector: {pool: web}, tolerations: [{}, {}, {key: pool, value: web}]}}
      - patch: {spec: {priorityClassName: web}}
  - name: takes another pool, label, taint and class
    params: {pool: big, label: example.com/pool, taint: {key: dedicated}, class: batch}
    expect:
      - patch:
          spec:
            nodeSelector: {example.com/pool: big, pool: null}
            tolerations: [{}, {}, {key: dedicated, value: big, effect: NoSchedule}]
      - patch: {spec: {priorityClassName: batch}}
  - name: a pod keeps its own pool under another label
    params: {label: example.com/pool}
    object: {spec: {nodeSelector: {example.com/pool: gpu}}}
    expect: [*class]
  - name: replaces the cluster's default class
    params: {globalDefault: usual}
    object: {spec: {priorityClassName: usual}}
    expect: [*pool, *class]
  - name: gives no class if asked
    params: {giveClass: false}
    expect: [*pool]
