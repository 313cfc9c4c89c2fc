defaults:
  object:
    apiVersion: v1
    kind: Namespace
    metadata:
      name: team-a
      labels: {eventrules.io/defaults: "true"}
cases:
  - name: creates all three in the namespace
    expect:
      - create: {kind: LimitRange, metadata: {namespace: team-a}}
      - create: {kind: ResourceQuota, metadata: {namespace: team-a}}
      - create:
          kind: NetworkPolicy
          metadata: {namespace: team-a}
          spec: {policyTypes: [Ingress, Egress], ingress: null, egress: null}
  - name: sets no default limit, which would refuse the pods that request more
    expect:
      - create: {spec: {limits: [{defaultRequest: {memory: 128Mi}, default: null}]}}
      - create: {kind: ResourceQuota}
      - create: {kind: NetworkPolicy}
  - name: puts back only what is missing
    lookups:
      - &limits {apiVersion: v1, kind: LimitRange, metadata: {name: default-limits, namespace: team-a}}
      - &quota {apiVersion: v1, kind: ResourceQuota, metadata: {name: default-quota, namespace: team-a}}
    expect:
      - create: {kind: NetworkPolicy}
  - name: leaves those that exist as they are
    lookups:
      - *limits
      - *quota
      - apiVersion: networking.k8s.io/v1
        kind: NetworkPolicy
        metadata: {name: default-deny, namespace: team-a}
    expect: nothing
  - name: ignores a namespace without the label
    object: {metadata: {labels: null}}
    expect: nothing
  - name: refuses another spelling of true
    object: {metadata: {labels: {eventrules.io/defaults: enabled}}}
    expect:
      - refused: set the label eventrules.io/defaults to true
  - name: takes the amounts that it is given, in place of all of its own
    params: {quota: {pods: "5"}, requests: {cpu: 10m}, deny: Ingress}
    expect:
      - create: {spec: {limits: [{defaultRequest: {cpu: 10m, memory: null}}]}}
      - create: {spec: {hard: {pods: "5", requests.cpu: null}}}
      - create: {spec: {policyTypes: [Ingress]}}
  - name: makes no policy if it is to deny nothing
    params: {deny: []}
    expect:
      - create: {kind: LimitRange}
      - create: {kind: ResourceQuota}
  - name: keeps to its namespaces
    params: {namespaces: dev-*}
    expect: nothing
