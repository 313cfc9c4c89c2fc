# Gives the pods in a team's namespaces the team's node pool and priority class, as they are
# created. A pod that names another pool or class keeps it. These are policies for the API server:
# install them with `eventrules admission`.
#
# Opt in: label the namespace eventrules.io/team=analytics.
# Change: analytics, and the pool's label and taint. Create the PriorityClass: until it exists,
#   pods get only the pool. For another team, copy the file and rename its rules.
# Cannot: move pods that exist, or see that a pod's node affinity rules the pool out. A class with
#   globalDefault is set first, and so counts as the pod's own: to replace it, name it in `when`.
# Trust: whoever can label a namespace gets the pool and the class. These are defaults, not limits.
name: team-pool
watch: {resource: pods, events: ADMIT, namespaceSelector: eventrules.io/team=analytics}
filter:
  when:
    - (object.spec.nodeSelector.pool || 'analytics') == 'analytics'
    # These pods have their node already, and could not run on one outside the pool.
    - "!(object.spec.nodeName)"
    - "!(object.metadata.ownerReferences[?kind == 'DaemonSet'])"
triggers:
  - patch:
      spec:
        nodeSelector: {pool: analytics}
        tolerations:
          - {key: pool, operator: Equal, value: analytics, effect: NoSchedule}
---
name: team-pool-priority
watch: {resource: pods, events: ADMIT, namespaceSelector: eventrules.io/team=analytics}
filter:
  when: "!(object.spec.priorityClassName)"
triggers:
  - patch: {spec: {priorityClassName: analytics}}
