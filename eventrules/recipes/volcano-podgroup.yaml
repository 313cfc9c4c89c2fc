# Creates the Volcano PodGroup that a Spark driver waits for. The driver owns it. A pod gets a
# Warning if it names a group and has the default scheduler, or is an executor whose group is missing.
#
# Opt in: create the driver with the annotation scheduling.k8s.io/group-name, and Volcano's
#   schedulerName. Two more annotations are optional:
#   scheduling.volcano.sh/queue-name  The queue.
#   eventrules.io/min-resources       JSON, such as {"cpu": "5", "memory": "20Gi"}.
# Cannot: add the group's name to a pod, which would race with Volcano's own controller, or change
#   a PodGroup that exists. After a restart it warns again, if the Warning has expired.
# Trust: whoever can create a pod can have a PodGroup made in its namespace, in any queue.
params:
  namespaces: [] # Names or patterns. Empty: all.
  dryRun: false # Only report.
---
name: volcano-podgroup
dryRun: "{{ params.dryRun }}"
watch:
  resource: pods
  namespaces: "{{ params.namespaces }}"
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
---
name: volcano-podgroup-unused
dryRun: "{{ params.dryRun }}"
watch:
  resource: pods
  namespaces: "{{ params.namespaces }}"
filter:
  labels: spark-role
  fields: spec.schedulerName=default-scheduler,status.phase!=Succeeded,status.phase!=Failed
  when: object.metadata.annotations."scheduling.k8s.io/group-name"
label: false
triggers:
  - event:
      type: Warning
      reason: NotVolcano
      message: >-
        this pod names a PodGroup, which the default scheduler ignores:
        create it with Volcano's schedulerName
---
# An executor of a job in client mode, or one that names another group than its driver.
name: volcano-podgroup-missing
dryRun: "{{ params.dryRun }}"
watch:
  resource: pods
  namespaces: "{{ params.namespaces }}"
filter:
  labels: spark-role=executor
  fields: spec.schedulerName!=default-scheduler,spec.nodeName=
  olderThan: 1m # Someone else may be about to create the group.
  when: [named, "!group"]
context:
  named:
    value: '{{ object.metadata.annotations."scheduling.k8s.io/group-name" }}'
  group:
    get: {resource: podgroups.scheduling.volcano.sh, name: "{{ named }}"}
label: false
triggers:
  - event:
      type: Warning
      reason: NoPodGroup
      message: >-
        this executor waits for the PodGroup {{ named }}, which is created only for a driver pod
        that names it too
