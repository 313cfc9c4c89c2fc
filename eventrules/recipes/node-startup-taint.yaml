# Removes a taint from a node once the pod of a DaemonSet is ready on it. The node's other taints
# stay. If the taint comes back under a ready pod, as when the node registers again, it is removed
# within 5 minutes.
#
# Opt in: label the DaemonSet's pod template eventrules.io/untaint=true, and have it tolerate the
#   taint. Register nodes with the taint. Any other pod with that label in the DaemonSet's namespace
#   gets a Warning, so give each use its own `optIn`.
# Cannot: add the taint, or put it back when the pod fails.
# Trust: a pod can claim any owner, so whoever can create pods in that namespace can remove this
#   taint from any node. Keep tenants out of it.
params:
  optIn: "true" # The value of the label eventrules.io/untaint.
  namespace: kube-system # The DaemonSet's namespace.
  daemonSet: node-agent # Its name.
  taint: eventrules.io/starting # The taint's key.
  dryRun: false # Only report.
---
name: node-startup-taint
dryRun: "{{ params.dryRun }}"
watch:
  resource: pods
  namespaces: ["{{ params.namespace }}"]
  events: [SYNC]
  resync: 5m
filter:
  labels: >- # Other spellings of true fail the first check.
    eventrules.io/untaint in
    ({{ if(params.optIn == 'true', 'true,True,TRUE,yes,on,enabled,1', params.optIn) }})
  when:
    - object.status.conditions[?type == 'Ready' && status == 'True']
    - object.spec.nodeName
context:
  node:
    get: {resource: nodes, name: "{{ object.spec.nodeName }}"}
checks:
  - that: object.metadata.labels."eventrules.io/untaint" == params.optIn
    message: to opt in, set the label eventrules.io/untaint to {{ params.optIn }}
  - that: object.metadata.ownerReferences[?kind == 'DaemonSet' && name == $.params.daemonSet]
    message: only the pods of the DaemonSet {{ params.daemonSet }} remove the taint {{ params.taint }}
triggers:
  - target: node
    patch:
      spec:
        taints:
          - {key: "{{ params.taint }}", $patch: delete}
