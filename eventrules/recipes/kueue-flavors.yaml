# Places a pod by Kueue ResourceFlavors. One patch adds their node labels and tolerations and
# removes the gate. A pod that cannot be placed stays gated, with a Warning that says why, and
# goes on as soon as the flavors allow it. A pod that names flavors and never had the gate gets a
# Warning too.
#
# Opt in: create the pod with the scheduling gate eventrules.io/placement, and name its flavors,
#   with commas, in the annotation eventrules.io/flavors. placement-gate can add the gate.
# Needs: the label eventrules.io/placement=allowed on each flavor that pods may name.
# Cannot: reserve quota, place by topology, or place a pod that Kueue manages or that was created
#   without the gate. After a restart it warns again about such a pod, if the Warning has expired.
# Trust: a pod in any of the namespaces may name any allowed flavor.
params:
  optIn: allowed # The value of the label eventrules.io/placement on the flavors that pods may name.
  namespaces: [] # Names or patterns. Empty: all.
  dryRun: false # Only report.
---
name: kueue-flavors
dryRun: "{{ params.dryRun }}"
watch:
  resource: pods
  namespaces: "{{ params.namespaces }}"
filter:
  # Changing the tolerations of a pod that Kueue manages would invalidate its Workload.
  labels: "!kueue.x-k8s.io/managed,!kueue.x-k8s.io/podset"
  when:
    - object.spec.schedulingGates[?name == 'eventrules.io/placement']
    - "!(object.spec.schedulingGates[?starts_with(name, 'kueue.x-k8s.io/')])"
context:
  names:
    value: >-
      {{ split(object.metadata.annotations."eventrules.io/flavors" || '', ',')[].trim(@) | [?@] }}
  allowed:
    list:
      resource: resourceflavors.kueue.x-k8s.io
      labels: {eventrules.io/placement: "{{ params.optIn }}"}
    watch: true
  flavors: # Each once, sorted by name, however the pod lists them.
    value: "{{ allowed[?contains($.names, metadata.name)] }}"
  missing:
    value: "{{ sort(unique(difference(names, flavors[].metadata.name))) }}"
  selector:
    value: "{{ merge_all(flavors[].spec.nodeLabels) }}"
  disputed:
    value: >-
      {{ flavors[].items(spec.nodeLabels, 'key', 'value')[]
         | [?value != lookup($.selector, key)].key | sort(unique(@)) }}
  conflicting:
    value: >-
      {{ items(pick(object.spec.nodeSelector, keys(selector)), 'key', 'value')
         [?value != lookup($.selector, key)].key }}
  tolerated: # A flavor may spell out an empty field, which a pod never does.
    value: >-
      {{ object.spec.tolerations[].[key || '', operator || 'Equal', value || '', effect || '']
         || `[]` }}
  added: # Only the missing ones, so that the pod keeps its own tolerationSeconds.
    value: >-
      {{ flavors[].spec.tolerations[]
         | [?!contains($.tolerated, [key || '', operator || 'Equal', value || '', effect || ''])] }}
  tolerations: # The pod's, once it is placed.
    value: >-
      {{ concat(object.spec.tolerations, added)
         [].[key || '', operator || 'Equal', value || '', effect || ''] }}
  untolerated: # Six tolerations would do for a taint. As in Kueue, PreferNoSchedule does not count.
    value: >-
      {{ flavors[].spec.nodeTaints[] | [?effect != 'PreferNoSchedule' && !intersection($.tolerations, [
           [key, 'Equal', value || '', effect], [key, 'Exists', '', effect], ['', 'Exists', '', effect],
           [key, 'Equal', value || '', ''], [key, 'Exists', '', ''], ['', 'Exists', '', '']
         ])].key | sort(unique(@)) }}
  terms:
    value: >-
      {{ object.spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution
         .nodeSelectorTerms }}
  possible: # The terms that the flavors' labels do not rule out.
    value: >-
      {{ terms[?label_match({matchExpressions: matchExpressions[?
           contains(keys($.selector), key) && operator != 'Gt' && operator != 'Lt'
         ] || `[]`}, $.selector)] }}
checks:
  - that: names
    message: the annotation eventrules.io/flavors names no flavor
  - that: "!missing"
    message: >-
      ResourceFlavor {{ join(', ', missing) }} is missing,
      or lacks the label eventrules.io/placement={{ params.optIn }}
  - that: "!(flavors[?spec.topologyName])"
    message: >-
      ResourceFlavor {{ join(', ', flavors[?spec.topologyName].metadata.name) }}
      has a topologyName, which only Kueue can honour
  - that: "!disputed"
    message: the flavors disagree on the label {{ join(', ', disputed) }}
  - that: "!conflicting"
    message: the flavors conflict with the pod's nodeSelector on {{ join(', ', conflicting) }}
  - that: "!terms || possible"
    message: the pod's required node affinity rules out the flavors' nodes
  - that: "!untolerated"
    message: the pod does not tolerate the flavors' taint {{ join(', ', untolerated) }}
triggers:
  - patch:
      spec:
        nodeSelector: "{{ selector }}"
        tolerations: "{{ added }}"
        schedulingGates:
          - {name: eventrules.io/placement, $patch: delete}
---
name: kueue-flavors-missing
dryRun: "{{ params.dryRun }}"
watch:
  resource: pods
  namespaces: "{{ params.namespaces }}"
filter:
  labels: "!kueue.x-k8s.io/managed,!kueue.x-k8s.io/podset"
  fields: status.phase!=Succeeded,status.phase!=Failed
  when:
    - regex_match('[^,\s]', object.metadata.annotations."eventrules.io/flavors" || '')
    - "!(object.spec.schedulingGates[?name == 'eventrules.io/placement'])"
    - "!(object.spec.schedulingGates[?starts_with(name, 'kueue.x-k8s.io/')])"
    # The patch that removes the gate also writes this label, with the suffix of its use.
    - "!(keys(object.metadata.labels || `{}`)[?starts_with(@, 'done.eventrules.io/kueue-flavors')])"
label: false # This pod did not opt in, so nothing is written to it.
triggers:
  - event:
      type: Warning
      reason: NoPlacementGate
      message: >-
        this pod names flavors, and it is too late to place it by them:
        create it with the scheduling gate eventrules.io/placement, which the recipe
        placement-gate adds unless the pod has a node or a Kueue queue
---
# The gated pods that the first rule never looks at. It waits while Kueue's CRD is missing.
name: kueue-flavors-stuck
dryRun: "{{ params.dryRun }}"
watch:
  resource: pods
  namespaces: "{{ params.namespaces }}"
filter:
  when:
    - object.spec.schedulingGates[?name == 'eventrules.io/placement']
    - managed || !definition
context:
  managed:
    value: >-
      {{ pick(object.metadata.labels, ['kueue.x-k8s.io/managed', 'kueue.x-k8s.io/podset'])
         || object.spec.schedulingGates[?starts_with(name, 'kueue.x-k8s.io/')] }}
  definition:
    get: {resource: customresourcedefinitions, name: resourceflavors.kueue.x-k8s.io}
label: false
triggers:
  - event:
      type: Warning
      reason: NotPlaced
      message: >-
        this pod keeps the gate eventrules.io/placement, because
        {{ managed && 'Kueue manages it: create it without that gate and eventrules.io/flavors'
           || 'the cluster has no ResourceFlavors: install the CRDs of Kueue' }}
