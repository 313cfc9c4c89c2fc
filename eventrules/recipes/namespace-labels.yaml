# Keeps a namespace's label team on its pods, and removes it when the label or the opt-in goes.
# A pod that came with a team of its own keeps that, since its controller may select on it. The
# others are marked with the label eventrules.io/inherits-team.
#
# Opt in: label the namespace eventrules.io/label-pods=true.
# Change: team, to your label, in both rules.
# Cannot: act before a pod starts, so do not base a NetworkPolicy on the label.
# Trust: whoever can label a namespace can label its pods, and so change what selects them.
name: namespace-labels
watch: {resource: pods, events: SYNC, namespaceSelector: "eventrules.io/label-pods=true,team"}
filter:
  when:
    - object.metadata.labels.team == `null` || object.metadata.labels."eventrules.io/inherits-team"
    - object.metadata.labels.team != home.metadata.labels.team
context:
  home: {get: {resource: namespaces, name: "{{ object.metadata.namespace }}"}, watch: true}
triggers:
  - patch:
      metadata:
        labels: {team: "{{ home.metadata.labels.team }}", eventrules.io/inherits-team: "true"}
---
name: namespace-labels-removal
watch: {resource: pods, events: SYNC}
filter:
  labels: eventrules.io/inherits-team
  when: home && (home.metadata.labels | "eventrules.io/label-pods" != 'true' || team == `null`)
context:
  home: {get: {resource: namespaces, name: "{{ object.metadata.namespace }}"}, watch: true}
triggers:
  - patch: {metadata: {labels: {team: null, eventrules.io/inherits-team: null}}}
