# Lets Livy's Spark pods onto a tainted node pool. Spark 2.4 can aim pods at a pool but cannot give
# them a toleration, so they stay Pending. This adds it, and keeps the pod's other tolerations.
#
# Change: the namespace, the prefix and the toleration.
# Cannot: choose the pool. Set spark.kubernetes.node.selector.* for that.
name: livy-tolerations
watch:
  resource: pods
  namespaces: [livy]
  events: [ADD]
filter:
  prefix: livy-session-
  # The prefix misses named sessions, batches, and the executors of a job that sets its appName.
  # To match every Spark pod, use `labels: spark-role` in its place. To match all of Livy's:
  # labels: spark-app-tag
  when: "!(object.spec.nodeName)"
triggers:
  - patch:
      spec:
        tolerations:
          - {key: livy-only, operator: Equal, value: "true", effect: NoSchedule}
