# Removes the taint eventrules.io/starting from a node once the pod of the DaemonSet
# kube-system/node-agent is ready on it. The node's other taints stay.
#
# Opt in: label the DaemonSet's pod template eventrules.io/untaint=true, and have it tolerate the
#   taint. Register nodes with the taint.
# Change: the namespace, the DaemonSet's name and the taint's key.
# Cannot: add the taint, or put it back when the pod fails. A taint that is added under a ready pod
#   stays until that pod changes or the engine restarts.
# Trust: a pod can claim any owner, so whoever can create pods in that namespace can remove this
#   taint from any node. Keep tenants out of it.
name: node-startup-taint
watch:
  resource: pods
  namespaces: [kube-system]
  events: [SYNC]
filter:
  labels: eventrules.io/untaint=true
  when:
    - object.metadata.ownerReferences[?kind == 'DaemonSet' && name == 'node-agent']
    - object.status.conditions[?type == 'Ready' && status == 'True']
    - object.spec.nodeName
context:
  node:
    get: {resource: nodes, name: "{{ object.spec.nodeName }}"}
triggers:
  - target: node
    patch:
      spec:
        taints:
          - {key: eventrules.io/starting, $patch: delete}
