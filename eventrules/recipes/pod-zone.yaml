# Copies a node's label topology.kubernetes.io/zone, or others, to the pods that are bound to it.
#
# Opt in: label the pod eventrules.io/copy-zone=true. It gets a Warning instead if its node lacks
#   one of the labels, or if it has a controller and another value, which that may select it by.
# Cannot: act before the containers start. Read the label from a downwardAPI volume, which follows
#   changes, and not from an environment variable. It copies once for each pod.
# Trust: whoever can label a pod learns those labels of its node.
params:
  optIn: "true" # The value of the label eventrules.io/copy-zone.
  namespaces: [] # Names or patterns. Empty: all.
  labels: [topology.kubernetes.io/zone] # The node's labels to copy.
  dryRun: false # Only report.
---
name: pod-zone
dryRun: "{{ params.dryRun }}"
watch:
  resource: pods
  namespaces: "{{ params.namespaces }}"
filter:
  labels: >- # Other spellings of true fail the first check.
    eventrules.io/copy-zone in
    ({{ if(params.optIn == 'true', 'true,True,TRUE,yes,on,enabled,1', params.optIn) }})
  when: object.spec.nodeName
context:
  node:
    get: {resource: nodes, name: "{{ object.spec.nodeName }}"}
  copied: {value: "{{ pick(node.metadata.labels || `{}`, params.labels) }}"}
  missing: {value: "{{ difference(params.labels, keys(copied)) }}"}
  clashing:
    value: >-
      {{ items(pick(object.metadata.labels, params.labels), 'key', 'value')
         [?value != lookup($.copied, key)].key }}
checks:
  - that: object.metadata.labels."eventrules.io/copy-zone" == params.optIn
    message: to opt in, set the label eventrules.io/copy-zone to {{ params.optIn }}
  - that: "!missing"
    message: the node {{ object.spec.nodeName }} has no label {{ join(', ', missing) }}
  - that: "!(object.metadata.ownerReferences[?controller] && clashing)"
    message: >-
      its controller would make another pod if it selects by the label {{ join(', ', clashing) }}:
      remove that from the pod template
triggers:
  - patch:
      metadata:
        labels: "{{ copied }}"
