# Deletes a pod an hour after it succeeded or failed, also if it got the label only afterwards.
#
# Opt in: label the pod eventrules.io/cleanup=true.
# Change: the age.
# Cannot: keep the pod's logs, or remove its Job (set ttlSecondsAfterFinished for that). It deletes
#   about one pod a second, unless you add a limit of your own.
# Trust: whoever can label a pod can have it deleted once it has finished.
name: finished-pods
watch:
  resource: pods
  events: [SYNC]
filter:
  labels: eventrules.io/cleanup=true
  when: object.status.phase == 'Succeeded' || object.status.phase == 'Failed'
  olderThan:
    age: 1h
    # The last sign of life. An evicted pod's containers may have no time, and a rejected pod has
    # no conditions either.
    since: >-
      max(object.status.[
        [initContainerStatuses, containerStatuses][].state.terminated.finishedAt,
        conditions[?type != 'PodScheduled'].lastTransitionTime
      ][] | [?@])
      || object.status.startTime || object.metadata.creationTimestamp
triggers:
  - delete: {}
