# Gives the containers and init containers of new pods a CPU and a memory request where they have
# none. It sets no limit, and no request is above one: where a container has only a limit, Kubernetes
# has already made that its request. A LimitRange's defaults come first too. A pod with pod-level
# resources is left alone.
# This is a policy for the API server: install it with `eventrules admission`.
#
# Opt in: label the namespace eventrules.io/container-defaults=true. A pod opts out with the value
#   false.
# Cannot: change pods that exist or the sidecars that webhooks inject, or see that the new requests
#   exceed a ResourceQuota or a LimitRange's maximum for a pod, which then refuses the pod.
# Trust: these are defaults, not limits. A container can ask for 0.
params:
  cpu: 100m # Empty: no CPU request.
  memory: 128Mi # Empty: no memory request.
  optIn: "true" # The value of the label eventrules.io/container-defaults.
  namespaces: [] # Names or patterns. Empty: all.
  dryRun: false # Only report.
---
name: container-defaults
dryRun: "{{ params.dryRun }}"
watch:
  resource: pods
  events: ADMIT
  namespaces: "{{ params.namespaces }}"
  namespaceSelector: {eventrules.io/container-defaults: "{{ params.optIn }}"}
filter:
  labels: eventrules.io/container-defaults!=false
  when: "!(object.spec.resources.requests || object.spec.resources.limits)"
triggers:
  - forEach: object.spec.containers
    when: &lacks-cpu [params.cpu != '', "!(item.resources.requests.cpu || item.resources.limits.cpu)"]
    patch:
      spec:
        containers: &cpu
          - {name: "{{ item.name }}", resources: {requests: {cpu: "{{ params.cpu || `[]` }}"}}}
  - forEach: object.spec.containers
    when: &lacks-memory
      [params.memory != '', "!(item.resources.requests.memory || item.resources.limits.memory)"]
    patch:
      spec:
        containers: &memory
          - {name: "{{ item.name }}", resources: {requests: {memory: "{{ params.memory || `[]` }}"}}}
  - {forEach: object.spec.initContainers, when: *lacks-cpu, patch: {spec: {initContainers: *cpu}}}
  - {forEach: object.spec.initContainers, when: *lacks-memory, patch: {spec: {initContainers: *memory}}}
