# Scales Deployments and StatefulSets to zero outside working hours, and restores their replicas.
# The label eventrules.io/saved-replicas holds the count meanwhile. What someone scales up at night
# stays up, and gets the larger of the two counts in the morning.
#
# Opt in: label the workload eventrules.io/off-hours=true. Removing that restores it at once.
# Change: the hours, to the same in both places.
# Cannot: keep down what a release or a GitOps tool scales up again: leave replicas out of the
#   manifests. It refuses a StatefulSet that deletes its volumes when it is scaled down.
# Trust: whoever can label a workload can stop it for the night, or raise its replicas.
name: off-hours
watch: {resource: [deployments.apps, statefulsets.apps], events: SYNC}
filter:
  labels: eventrules.io/off-hours=true,!eventrules.io/saved-replicas
  outside: Mon-Fri 07:00-19:00 Europe/Berlin
checks:
  - that: object.spec.persistentVolumeClaimRetentionPolicy.whenScaled != 'Delete'
    message: scaling to zero would delete its volumes, since whenScaled is Delete
triggers:
  - patch:
      metadata: {labels: {eventrules.io/saved-replicas: "{{ to_string(object.spec.replicas) }}"}}
      spec: {replicas: 0}
---
name: off-hours-morning
watch: {resource: [deployments.apps, statefulsets.apps], events: SYNC}
filter:
  labels: eventrules.io/off-hours=true,eventrules.io/saved-replicas
  during: Mon-Fri 07:00-19:00 Europe/Berlin
triggers:
  - patch:
      metadata: {labels: {eventrules.io/saved-replicas: null}}
      spec:
        replicas: >-
          {{ max(object.[spec.replicas, to_number(metadata.labels."eventrules.io/saved-replicas")]) }}
---
name: off-hours-opt-out
watch: {resource: [deployments.apps, statefulsets.apps], events: SYNC}
filter: {labels: "eventrules.io/off-hours!=true,eventrules.io/saved-replicas"}
triggers:
  - patch:
      metadata: {labels: {eventrules.io/saved-replicas: null}}
      spec:
        replicas: >-
          {{ max(object.[spec.replicas, to_number(metadata.labels."eventrules.io/saved-replicas")]) }}
