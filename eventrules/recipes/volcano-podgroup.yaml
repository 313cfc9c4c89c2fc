# Creates the Volcano PodGroup that a Spark driver waits for. The driver owns it.
#
# Opt in: create the driver with the annotation scheduling.k8s.io/group-name. Its schedulerName
#   must be Volcano's, which this rule does not check. Two more annotations are optional:
#   scheduling.volcano.sh/queue-name  The queue.
#   eventrules.io/min-resources       JSON, such as {"cpu": "5", "memory": "20Gi"}.
# Change: nothing.
# Cannot: add the group's name to a pod, which would race with Volcano's own controller, or change
#   a PodGroup that exists.
# Trust: whoever can create a pod can have a PodGroup made in its namespace, in any queue.
name: volcano-podgroup
watch:
  resource: pods
  events: [SYNC]
  resync: 30s # An earlier driver's group of the same name may still be on its way out.
filter:
  labels: spark-role=driver
  when:
    - object.metadata.annotations."scheduling.k8s.io/group-name"
    - "!(object.spec.nodeName)"
triggers:
  - owned: true
    create:
      apiVersion: scheduling.volcano.sh/v1beta1
      kind: PodGroup
      metadata:
        name: '{{ object.metadata.annotations."scheduling.k8s.io/group-name" }}'
      spec:
        minMember: 1 # The executors do not exist until the driver runs.
        queue: '{{? object.metadata.annotations."scheduling.volcano.sh/queue-name" || `null` }}'
        minResources: >-
          {{? parse_json(object.metadata.annotations."eventrules.io/min-resources" || `null`) }}
