# Sends a namespace's Spark pods to YuniKorn as they are created, and gives a driver the gate that
# yunikorn-queue needs. A pod that names another scheduler is left alone, and a driver that names a
# queue gets no gate. These are policies for the API server: install them with
# `eventrules admission`, once yunikorn-queue runs.
#
# Opt in: label the namespace eventrules.io/scheduler=yunikorn. Drivers get the gate only if it
#   also names a queue, in its label eventrules.io/queue.
# Cannot: tell whether YuniKorn runs, or a pod that asks for default-scheduler from one that names
#   none, or warn about a label with another value. In client mode there is no driver pod, so
#   nothing sets the queue.
# Trust: whoever can label a namespace picks the scheduler of its Spark pods.
params:
  optIn: yunikorn # The value of the label eventrules.io/scheduler.
  namespaces: [] # Names or patterns. Empty: all. Only those in which yunikorn-queue runs.
  dryRun: false # Only report.
---
name: yunikorn-scheduler
dryRun: "{{ params.dryRun }}"
watch:
  resource: pods
  namespaces: "{{ params.namespaces }}"
  events: ADMIT
  namespaceSelector: {eventrules.io/scheduler: "{{ params.optIn }}"}
filter:
  labels: spark-role in (driver,executor)
  fields: spec.schedulerName=default-scheduler
triggers:
  - patch: {spec: {schedulerName: yunikorn}}
---
name: yunikorn-scheduler-gate
dryRun: "{{ params.dryRun }}"
watch:
  resource: pods
  namespaces: "{{ params.namespaces }}"
  events: ADMIT
  namespaceSelector: eventrules.io/scheduler={{ params.optIn }},eventrules.io/queue,eventrules.io/queue!=
filter:
  labels: spark-role=driver,!yunikorn.apache.org/queue,!queue
  when:
    # Policies run in no set order, so the one above may have run or not.
    - contains(['default-scheduler', 'yunikorn'], object.spec.schedulerName)
    - '!(object.metadata.annotations."yunikorn.apache.org/queue")'
triggers:
  - patch:
      spec:
        schedulerName: yunikorn # yunikorn-queue releases no other driver.
        schedulingGates: [{name: eventrules.io/queue}]
