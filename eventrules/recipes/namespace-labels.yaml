# Keeps a namespace's label team on its pods, and removes it when the label or the opt-in goes.
# A pod that came with a team of its own keeps that, since its controller may select on it. The
# others are marked with the label eventrules.io/inherits-team, which holds the opt-in value.
#
# Opt in: label the namespace eventrules.io/label-pods=true. If it has no team, it gets a Warning.
# Cannot: act before a pod starts, so do not base a NetworkPolicy on the label.
# Trust: whoever can label a namespace can label its pods, and so change what selects them.
params:
  label: team # The label to copy. For several, use the recipe once for each.
  optIn: "true" # The value of the label eventrules.io/label-pods.
  namespaces: [] # Names or patterns. Empty: all.
  dryRun: false # Only report.
---
name: namespace-labels
dryRun: "{{ params.dryRun }}"
watch:
  resource: pods
  namespaces: "{{ params.namespaces }}"
  namespaceSelector: eventrules.io/label-pods={{ params.optIn }},{{ params.label }}
  events: SYNC
filter:
  when:
    - own == `null` || mark != `null`
    - own != lookup(home.metadata.labels, params.label) || mark != params.optIn
context:
  own: {value: "{{ lookup(object.metadata.labels, params.label) }}"}
  mark: # It is another use's if the namespace has opted in to this one since.
    value: >-
      {{ lookup(object.metadata.labels,
                concat('eventrules.io/inherits-', replace_all(params.label, '/', '.'))) }}
  home: {get: {resource: namespaces, name: "{{ object.metadata.namespace }}"}, watch: true}
triggers:
  - patch:
      metadata:
        labels:
          "{{ params.label }}": "{{ lookup(home.metadata.labels, params.label) }}"
          "eventrules.io/inherits-{{ replace_all(params.label, '/', '.') }}": "{{ params.optIn }}"
---
name: namespace-labels-removal
dryRun: "{{ params.dryRun }}"
watch: {resource: pods, namespaces: "{{ params.namespaces }}", events: SYNC}
filter:
  labels: eventrules.io/inherits-{{ replace_all(params.label, '/', '.') }}={{ params.optIn }}
  when: >-
    home && (home.metadata.labels."eventrules.io/label-pods" != params.optIn
             || lookup(home.metadata.labels, params.label) == `null`)
context:
  home: {get: {resource: namespaces, name: "{{ object.metadata.namespace }}"}, watch: true}
triggers:
  - patch:
      metadata:
        labels:
          "{{ params.label }}": null
          "eventrules.io/inherits-{{ replace_all(params.label, '/', '.') }}": null
---
name: namespace-labels-unmet
dryRun: "{{ params.dryRun }}"
watch: {resource: namespaces, namespaces: "{{ params.namespaces }}", events: SYNC}
filter:
  labels: >- # Also other spellings of true.
    eventrules.io/label-pods in
    ({{ if(params.optIn == 'true', 'true,True,TRUE,yes,on,enabled,1', params.optIn) }})
  when: >-
    object.metadata.labels."eventrules.io/label-pods" != params.optIn
    || lookup(object.metadata.labels, params.label) == `null`
triggers:
  - event:
      type: Warning
      reason: PodsNotLabelled
      message: >-
        for its pods to inherit {{ params.label }}, this namespace needs that label and
        eventrules.io/label-pods={{ params.optIn }}
