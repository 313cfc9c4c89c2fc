defaults:
  object:
    apiVersion: v1
    kind: Pod
    metadata: {name: web, namespace: shop}
    spec: {containers: [{name: a, image: app}]}
  lookups:
    - {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {eventrules.io/proxy-env: "true"}}}
cases:
  - name: gives all six variables
    params: {proxy: "http://a:80", httpsProxy: "http://b:80", inCluster: .svc, noProxy: .corp}
    expect:
      - patch: {}
      - patch: {}
      - patch:
          spec:
            containers:
              - env:
                  - {name: HTTP_PROXY, value: "http://a:80"}
                  - {name: http_proxy, value: "http://a:80"}
                  - {name: HTTPS_PROXY, value: "http://b:80"}
                  - {name: https_proxy, value: "http://b:80"}
                  - {name: NO_PROXY, value: ".svc,.corp"}
                  - {name: no_proxy, value: ".svc,.corp"}
  - name: a container's own values stay in effect
    object:
      spec:
        containers:
          - name: a
            image: app
            env:
              - {name: http_proxy, value: ""}
              - {name: HTTPS_PROXY, valueFrom: {secretKeyRef: {name: proxy, key: url}}}
              - {name: NO_PROXY, value: .own}
    expect:
      - patch: {spec: {containers: [{env: [{}, {}, {value: .own}, {name: no_proxy, value: $(NO_PROXY)}]}]}}
  - name: an init container with ALL_PROXY, and exceptions in lower case
    object:
      spec:
        containers: [{name: a, image: app, envFrom: [{configMapRef: {name: settings}}]}]
        initContainers:
          - {name: b, image: app, env: [{name: ALL_PROXY, value: own}, {name: no_proxy, value: .own}]}
    expect:
      - patch: {spec: {initContainers: [{env: [{}, {value: .own}, {name: NO_PROXY, value: $(no_proxy)}]}]}}
  - name: goes before a variable that refers to it
    object: {spec: {containers: [{name: a, image: app, env: [{name: ALL_PROXY}, {name: J, value: $(NO_PROXY)}]}]}}
    expect:
      - patch: {spec: {containers: [{env: [{}, {name: NO_PROXY}, {name: J}, {name: no_proxy}]}]}}
  - name: leaves a container with envFrom alone
    object: &from {spec: {containers: [{name: a, image: app, envFrom: [{secretRef: {name: settings}}]}]}}
    expect: nothing
  - name: overrides envFrom if asked
    params: {overrideEnvFrom: true}
    object: *from
    expect:
      - patch: {}
      - patch: {}
      - patch: {spec: {containers: [{env: [{name: HTTP_PROXY}, {}, {}, {}, {}, {name: no_proxy}]}]}}
  - name: a pod opts out
    object: {metadata: {labels: {eventrules.io/proxy-env: "false"}}}
    expect: nothing
  - name: ignores a namespace that did not opt in
    lookups: [{apiVersion: v1, kind: Namespace, metadata: {name: shop}}]
    expect: nothing
