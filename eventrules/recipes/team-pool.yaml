# Gives the pods in a team's namespaces the team's node pool and priority class, as they are
# created. A pod that names another pool or class keeps it. Use it once for each team, with a suffix.
# These are policies for the API server: install them with `eventrules admission`.
#
# Opt in: label the namespace eventrules.io/team, with the team's name.
# Needs: the PriorityClass. Until it exists, pods get only the pool.
# Cannot: move pods that exist, see that a pod's node affinity rules the pool out, or warn about a
#   namespace whose team no use names.
# Trust: whoever can label a namespace gets the pool and the class. These are defaults, not limits.
params:
  team: analytics # The value of the label eventrules.io/team.
  pool: "" # Empty: the team's name.
  label: pool # The node label whose value is the pool.
  taint: {} # The key, value or effect of the pool's taint, where it is not LABEL=POOL:NoSchedule.
  class: "" # The PriorityClass. Empty: the team's name.
  giveClass: true # With false, pods get only the pool.
  # The cluster's class with globalDefault, to replace it. Otherwise it counts as the pod's own.
  globalDefault: ""
  namespaces: [] # Names or patterns. Empty: all.
  dryRun: false # Only report.
---
name: team-pool
dryRun: "{{ params.dryRun }}"
watch:
  resource: pods
  events: ADMIT
  namespaces: "{{ params.namespaces }}"
  namespaceSelector: {eventrules.io/team: "{{ params.team }}"}
filter:
  when:
    - >-
      contains(['', params.pool || params.team], lookup(object.spec.nodeSelector, params.label) || '')
    # These pods have their node already, and could not run on one outside the pool.
    - "!(object.spec.nodeName)"
    - "!(object.metadata.ownerReferences[?kind == 'DaemonSet'])"
triggers:
  - patch:
      spec:
        nodeSelector:
          "{{ params.label }}": "{{ params.pool || params.team }}"
        tolerations:
          - >-
            {{ merge({key: params.label, operator: 'Equal', value: params.pool || params.team,
                      effect: 'NoSchedule'}, params.taint) }}
---
name: team-pool-priority
dryRun: "{{ params.dryRun }}"
watch:
  resource: pods
  events: ADMIT
  namespaces: "{{ params.namespaces }}"
  namespaceSelector: {eventrules.io/team: "{{ params.team }}"}
filter:
  when:
    - params.giveClass
    - (object.spec.priorityClassName || params.globalDefault) == params.globalDefault
triggers:
  - patch:
      spec:
        priorityClassName: "{{ if(params.giveClass, params.class || params.team, `[]`) }}"
