# Gives the containers and init containers of new pods HTTP_PROXY, HTTPS_PROXY and NO_PROXY, also in
# lower case. A container's own value stays in effect. If it sets a proxy in either spelling, or
# ALL_PROXY, it gets neither spelling. If it sets NO_PROXY in one spelling, the other refers to that.
# A container with envFrom is left alone, since a policy cannot see which variables that gives.
# These are policies for the API server: install them with `eventrules admission`.
#
# Opt in: label the namespace eventrules.io/proxy-env=true. A pod opts out with the value false.
# Cannot: add to a container's own NO_PROXY, which must then name the API server itself, or exempt a
#   Service's short name, such as web or web.shop. Not every client reads address ranges. An image's
#   ENV is overridden, and the sidecars that webhooks inject get nothing. A pod is left alone if a
#   container sets NO_PROXY in one spelling, and a variable refers to the other.
# Trust: whoever can read a pod sees these values, so put no password in them. This is a default,
#   not a limit.
params:
  proxy: http://proxy.example.com:3128 # For HTTP, and by default for HTTPS.
  httpsProxy: "" # Empty: the same.
  noProxy: [] # Your own hosts, domains and ranges to reach directly, beside those below.
  # The pod itself, Services, the API server, private networks, and a cloud's metadata service.
  inCluster:
    [localhost, 127.0.0.1, "::1", .svc, .cluster.local, kubernetes, kubernetes.default,
     $(KUBERNETES_SERVICE_HOST), 10.0.0.0/8, 172.16.0.0/12, 192.168.0.0/16, 100.64.0.0/10,
     169.254.0.0/16, 169.254.169.254, metadata.google.internal]
  overrideEnvFrom: false # With true, containers with envFrom get the variables too, and these win.
  optIn: "true" # The value of the label eventrules.io/proxy-env.
  namespaces: [] # Names or patterns. Empty: all.
  dryRun: false # Only report.
---
name: proxy-env
dryRun: "{{ params.dryRun }}"
watch:
  resource: pods
  events: ADMIT
  namespaces: "{{ params.namespaces }}"
  namespaceSelector: {eventrules.io/proxy-env: "{{ params.optIn }}"}
filter:
  labels: eventrules.io/proxy-env!=false
triggers:
  - forEach: object.spec.containers
    when: &lacks-http
      - &in-sight params.overrideEnvFrom || !(item.envFrom)
      - >-
        !(item.env[?contains(`["HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"]`, name)])
    patch:
      spec:
        containers: &http
          - name: "{{ item.name }}"
            env:
              - {name: HTTP_PROXY, value: "{{ params.proxy }}"}
              - {name: http_proxy, value: "{{ params.proxy }}"}
  - forEach: object.spec.containers
    when: &lacks-https
      - *in-sight
      - >-
        !(item.env[?contains(`["HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy"]`, name)])
    patch:
      spec:
        containers: &https
          - name: "{{ item.name }}"
            env:
              - {name: HTTPS_PROXY, value: "{{ params.httpsProxy || params.proxy }}"}
              - {name: https_proxy, value: "{{ params.httpsProxy || params.proxy }}"}
  - forEach: object.spec.containers
    when: &lacks-exceptions [*in-sight, "!(item.env[?name == 'NO_PROXY' || name == 'no_proxy'])"]
    patch:
      spec:
        containers: &exceptions
          - name: "{{ item.name }}"
            env:
              - {name: NO_PROXY, value: &direct "{{ join(',', concat(params.inCluster, params.noProxy)) }}"}
              - {name: no_proxy, value: *direct}
  # Some clients read only one spelling, and would send the container's own exceptions to the proxy.
  - forEach: object.spec.containers
    when: &only-upper [*in-sight, "item.env[?name == 'NO_PROXY'] && !(item.env[?name == 'no_proxy'])"]
    patch:
      spec:
        containers: &lower [{name: "{{ item.name }}", env: [{name: no_proxy, value: $(NO_PROXY)}]}]
  - {forEach: object.spec.initContainers, when: *lacks-http, patch: {spec: {initContainers: *http}}}
  - {forEach: object.spec.initContainers, when: *lacks-https, patch: {spec: {initContainers: *https}}}
  - forEach: object.spec.initContainers
    when: *lacks-exceptions
    patch: {spec: {initContainers: *exceptions}}
  - {forEach: object.spec.initContainers, when: *only-upper, patch: {spec: {initContainers: *lower}}}
---
# One rule cannot have two variables that each refer to the other.
name: proxy-env-upper-case
dryRun: "{{ params.dryRun }}"
watch:
  resource: pods
  events: ADMIT
  namespaces: "{{ params.namespaces }}"
  namespaceSelector: {eventrules.io/proxy-env: "{{ params.optIn }}"}
filter:
  labels: eventrules.io/proxy-env!=false
triggers:
  - forEach: object.spec.containers
    when: &only-lower
      - params.overrideEnvFrom || !(item.envFrom)
      - item.env[?name == 'no_proxy'] && !(item.env[?name == 'NO_PROXY'])
    patch:
      spec:
        containers: &upper [{name: "{{ item.name }}", env: [{name: NO_PROXY, value: $(no_proxy)}]}]
  - {forEach: object.spec.initContainers, when: *only-lower, patch: {spec: {initContainers: *upper}}}
