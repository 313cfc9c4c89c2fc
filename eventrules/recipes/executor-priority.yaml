# When spec.executor.priorityClassName of a running SparkApplication changes, removes the executors
# that have another class, so that Spark replaces them. It also looks once when it first sees the
# application running, and when the label changes. It never touches the driver.
#
# Opt in: label the SparkApplication eventrules.io/recycle-executors, with one of two values.
#   pending  Deletes executors that wait for a node. Spark does not count these as failures.
#   all      Also evicts the others. That loses work, and can count towards
#            spark.executor.maxNumFailures.
# Cannot: change a pod's class. The operator's webhook gives it to the replacements, and without
#   operator 2.5 and its PartialRestart gate the edit itself restarts the application. Taking the
#   class away removes nothing. After a crash it starts again, on the executors that are left.
# Trust: whoever can edit an application can have its executors removed.
params:
  namespaces: ["*"] # Names or patterns.
  limit: {count: 1, per: 3s} # How fast executors are removed. All applications share it.
  dryRun: false # Only report.
---
name: executor-priority
dryRun: "{{ params.dryRun }}"
watch:
  resource: sparkapplications.sparkoperator.k8s.io
  namespaces: "{{ params.namespaces }}"
filter:
  labels: eventrules.io/recycle-executors
  when:
    - object.status.applicationState.state == 'RUNNING'
    - object.status.submissionID
# One round for each change. If the webhook is off, the replacements are wrong too, and they stay.
oncePer: "[class, mode]"
context:
  class:
    value: "{{ object.spec.executor.priorityClassName }}"
  mode:
    value: '{{ object.metadata.labels."eventrules.io/recycle-executors" }}'
  priorityClass:
    get: {resource: priorityclasses.scheduling.k8s.io, name: "{{ class }}"}
  executors:
    list:
      resource: pods
      labels:
        spark-role: executor
        sparkoperator.k8s.io/app-name: "{{ object.metadata.name }}"
        sparkoperator.k8s.io/submission-id: "{{ object.status.submissionID }}"
      fields: status.phase!=Succeeded,status.phase!=Failed
  outdated:
    value: "{{ class && executors[?spec.priorityClassName != $.class] }}"
checks:
  - that: mode == 'pending' || mode == 'all'
    message: "eventrules.io/recycle-executors must be pending or all, not '{{ mode }}'"
  - that: "!class || priorityClass"
    message: there is no PriorityClass {{ class }}
triggers:
  # This makes a round count even when it finds nothing to remove.
  - when: class
    log: "executors that lack the class {{ class }}: {{ length(outdated) }}"
  - forEach: outdated
    when: item.status.phase == 'Pending' && !(item.spec.nodeName)
    target: item
    delete: {}
  - forEach: outdated
    when: mode == 'all' && item.spec.nodeName
    target: item
    evict: {}
limit: "{{ params.limit }}"
