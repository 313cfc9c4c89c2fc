# Gives a pod that names flavors the gate that kueue-flavors needs, as the pod is created. It is a
# policy for the API server: install it with `eventrules admission`, once kueue-flavors runs.
#
# Opt in: name the pod's flavors in the annotation eventrules.io/flavors.
# Change: nothing. If kueue-flavors runs with -n, give `eventrules admission` the same -n.
# Cannot: remove the gate eventrules.io/placement, so these pods wait while eventrules is down.
#   Nor can it tell that Kueue is missing, or will take a pod that has no queue name. Such a pod
#   stays gated, with a Warning from kueue-flavors.yaml.
# Trust: the annotation holds back only the pod that has it.
name: placement-gate
watch: {resource: pods, events: ADMIT}
filter:
  # Kueue's webhook runs after this policy, so its own label and gate may be yet to come.
  labels: "!kueue.x-k8s.io/managed,!kueue.x-k8s.io/podset,!kueue.x-k8s.io/queue-name"
  when:
    - regex_match('[^,\s]', object.metadata.annotations."eventrules.io/flavors" || '')
    - "!(object.spec.schedulingGates[?starts_with(name, 'kueue.x-k8s.io/')])"
triggers:
  - patch:
      spec:
        schedulingGates: [{name: eventrules.io/placement}]
