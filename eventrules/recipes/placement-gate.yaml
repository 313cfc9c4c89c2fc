# Gives a pod that names flavors the gate that kueue-flavors needs, as the pod is created. It is a
# policy for the API server: install it with `eventrules admission`, once kueue-flavors runs.
#
# Opt in: name the pod's flavors in the annotation eventrules.io/flavors.
# Cannot: remove the gate eventrules.io/placement, so these pods wait while eventrules is down.
#   Nor can it tell that Kueue is missing, or will take a pod that has no queue name. Such a pod
#   stays gated, with a Warning from kueue-flavors.
# Trust: the annotation holds back only the pod that has it.
params:
  namespaces: [] # Names or patterns. Empty: all. Only those in which kueue-flavors runs.
  dryRun: false # Only report.
---
name: placement-gate
dryRun: "{{ params.dryRun }}"
watch:
  resource: pods
  namespaces: "{{ params.namespaces }}"
  events: ADMIT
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
