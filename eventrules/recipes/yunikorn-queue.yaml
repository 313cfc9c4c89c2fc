# Puts a Spark driver in its namespace's YuniKorn queue: one patch sets the queue and removes the
# gate. A driver that has no gate and no queue gets a Warning, and so does a pod that keeps the gate.
#
# Opt in: create the driver with schedulerName: yunikorn and the scheduling gate eventrules.io/queue.
#   yunikorn-scheduler can set both.
# Needs: the queue's name in each namespace's label eventrules.io/queue.
# Cannot: move a driver that YuniKorn has seen. Gates need YuniKorn 1.7. After a restart it warns
#   again about a driver with no queue, if the Warning has expired.
# Trust: whoever can label a namespace picks its queue, and a driver without the gate picks its
#   own. Only YuniKorn's ACLs keep a tenant out of a queue.
params:
  namespaces: [] # Names or patterns. Empty: all.
  dryRun: false # Only report.
---
name: yunikorn-queue
dryRun: "{{ params.dryRun }}"
watch:
  resource: pods
  namespaces: "{{ params.namespaces }}"
filter:
  when: object.spec.schedulingGates[?name == 'eventrules.io/queue']
context:
  namespace:
    get: {resource: namespaces, name: "{{ object.metadata.namespace }}"}
  queue:
    value: '{{ namespace.metadata.labels."eventrules.io/queue" }}'
checks:
  - that: object.metadata.labels."spark-role" == 'driver'
    message: only a Spark driver gets a queue, so create this pod without the gate eventrules.io/queue
  - that: object.spec.schedulerName == 'yunikorn'
    message: "the gate eventrules.io/queue is for YuniKorn: create this driver with schedulerName: yunikorn"
  - that: queue
    message: the namespace {{ object.metadata.namespace }} has no label eventrules.io/queue
triggers:
  - patch:
      metadata:
        labels:
          yunikorn.apache.org/queue: "{{ queue }}"
      spec:
        schedulingGates:
          - {name: eventrules.io/queue, $patch: delete}
---
name: yunikorn-queue-missing
dryRun: "{{ params.dryRun }}"
watch:
  resource: pods
  namespaces: "{{ params.namespaces }}"
filter:
  labels: spark-role=driver,!yunikorn.apache.org/queue,!queue
  fields: spec.schedulerName=yunikorn,status.phase!=Succeeded,status.phase!=Failed
  when:
    - "!(object.spec.schedulingGates)"
    - '!(object.metadata.annotations."yunikorn.apache.org/queue")'
label: false # This driver did not opt in, so nothing is written to it.
triggers:
  - event:
      type: Warning
      reason: NoQueue
      message: >-
        this driver names no YuniKorn queue, and it is too late to set one:
        create it with the scheduling gate eventrules.io/queue
