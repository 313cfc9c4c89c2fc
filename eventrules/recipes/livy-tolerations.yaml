# Lets Livy's Spark pods onto a tainted node pool. Spark 2.4 can aim pods at a pool but cannot give
# them a toleration, so they stay Pending. This adds it, and keeps the pod's other tolerations.
#
# Cannot: choose the pool. Set spark.kubernetes.node.selector.* for that.
params:
  namespaces: [livy] # Names or patterns. Empty: all.
  # How a pod's name, or Livy's label spark-app-tag, starts. Add livy-batch- for batches. Empty: any.
  prefix: [livy-session-]
  labels: "" # A selector that pods must match too. With no prefix, spark-role gives all Spark pods.
  # What the pods get.
  tolerations: [{key: livy-only, operator: Equal, value: "true", effect: NoSchedule}]
  dryRun: false # Only report.
---
name: livy-tolerations
dryRun: "{{ params.dryRun }}"
watch:
  resource: pods
  namespaces: "{{ params.namespaces }}"
filter:
  labels: "{{ params.labels || `[]` }}"
  when:
    - params.tolerations # With none, a pod must not count as done.
    - "!(object.spec.nodeName)"
    # A job that sets its appName names its executors after that, and only their tag is Livy's.
    - >-
      (params.prefix || [''])[?starts_with($.object.metadata.name, @)
      || starts_with($.object.metadata.labels."spark-app-tag" || '', @)]
triggers:
  - patch:
      spec:
        tolerations: "{{ params.tolerations }}"
