# Copies a node's label topology.kubernetes.io/zone to the pods that are bound to it.
#
# Opt in: label the pod eventrules.io/copy-zone=true.
# Change: nothing, or add more of the node's labels.
# Cannot: act before the containers start. Read the label from a downwardAPI volume, which follows
#   changes, and not from an environment variable.
# Trust: whoever can label a pod learns its node's zone.
name: pod-zone
watch:
  resource: pods
filter:
  labels: eventrules.io/copy-zone=true
  when: object.spec.nodeName
context:
  node:
    get: {resource: nodes, name: "{{ object.spec.nodeName }}"}
  zone:
    value: '{{ node.metadata.labels."topology.kubernetes.io/zone" }}'
checks:
  - that: zone
    message: the node {{ object.spec.nodeName }} has no label topology.kubernetes.io/zone
triggers:
  - patch:
      metadata:
        labels:
          topology.kubernetes.io/zone: "{{ zone }}"
