# Deletes a pod an hour after it succeeded or failed, also if it got the label only afterwards.
#
# Opt in: label the pod eventrules.io/cleanup=true. For a Job, put that in its pod template.
# Cannot: keep the pod's logs, or remove its Job (set ttlSecondsAfterFinished for that).
# Trust: whoever can label a pod can have it deleted once it has finished.
params:
  age: 1h # How long a finished pod is kept.
  optIn: "true" # The value of the label eventrules.io/cleanup.
  namespaces: ["*"] # Names or patterns.
  limit: {} # Such as {count: 10, per: 1m}. Empty: about one deletion a second.
  dryRun: false # Only report.
---
name: finished-pods
dryRun: "{{ params.dryRun }}"
watch:
  resource: pods
  namespaces: "{{ params.namespaces }}"
  events: [SYNC]
filter:
  labels: >- # Other spellings of true fail the check.
    eventrules.io/cleanup in
    ({{ if(params.optIn == 'true', 'true,True,TRUE,yes,on,enabled,1', params.optIn) }})
  when: object.status.phase == 'Succeeded' || object.status.phase == 'Failed'
  olderThan:
    age: "{{ params.age }}"
    # The last sign of life. An evicted pod's containers may have no time, and a rejected pod has
    # no conditions either.
    since: >-
      max(object.status.[
        [initContainerStatuses, containerStatuses][].state.terminated.finishedAt,
        conditions[?type != 'PodScheduled'].lastTransitionTime
      ][] | [?@])
      || object.status.startTime || object.metadata.creationTimestamp
checks:
  - that: object.metadata.labels."eventrules.io/cleanup" == params.optIn
    message: to opt in, set the label eventrules.io/cleanup to {{ params.optIn }}
limit: "{{ params.limit || `[]` }}"
triggers:
  - delete: {}
