defaults:
  object:
    apiVersion: v1
    kind: Pod
    metadata: {name: web, namespace: shop}
    spec: {containers: [{name: a, image: app}]}
  lookups:
    - apiVersion: v1
      kind: Namespace
      metadata: {name: shop, labels: {eventrules.io/container-defaults: "true"}}
cases:
  - name: gives both requests, and no limit
    expect:
      - patch: {spec: {containers: [{resources: {requests: {cpu: 100m}}}]}}
      - patch: {spec: {containers: [{resources: {requests: {cpu: 100m, memory: 128Mi}, limits: null}}]}}
  - name: keeps a request of 0, and gives none beside a limit
    object:
      spec:
        containers: [{name: a, image: app, resources: {requests: {cpu: "0"}, limits: {memory: 64Mi}}}]
    expect: nothing
  - name: an init container gets what it lacks
    params: {memory: 1Gi}
    object:
      spec:
        containers: [{name: a, image: app, resources: {requests: {cpu: "1", memory: 2Gi}}}]
        initContainers: [{name: b, image: app, resources: {requests: {cpu: "2"}}}]
    expect:
      - patch: {spec: {initContainers: [{resources: {requests: {cpu: "2", memory: 1Gi}}}]}}
  - name: gives only memory if asked
    params: {cpu: ""}
    expect:
      - patch: {spec: {containers: [{resources: {requests: {cpu: null, memory: 128Mi}}}]}}
  - name: ignores a pod with resources of its own
    object: {spec: {resources: {limits: {cpu: 50m}}}}
    expect: nothing
  - name: a pod opts out
    object: {metadata: {labels: {eventrules.io/container-defaults: "false"}}}
    expect: nothing
  - name: ignores a namespace that did not opt in
    lookups: [{apiVersion: v1, kind: Namespace, metadata: {name: shop}}]
    expect: nothing
