# Scales Deployments and StatefulSets to zero outside working hours, and restores their replicas.
# Meanwhile the label eventrules.io/saved-replicas holds the count, and eventrules.io/saved-by the
# opt-in value. What is scaled up at night stays up with a Warning, and gets the larger of the two
# counts in the morning.
#
# Opt in: label the workload eventrules.io/off-hours=true. Removing that restores it at once. For
#   hours of its own, annotate it with eventrules.io/working-hours. While those cannot be read, it
#   stays as it is, with a Warning. kubectl rollout undo brings back the annotation's old value.
# Cannot: keep down what KEDA, a release or a GitOps tool scales up again: leave replicas out of the
#   manifests. It refuses a workload that an operator owns, and a StatefulSet that deletes its
#   volumes when it is scaled down. A use that is removed, rolled back, paused or a dry run wakes
#   nothing. Its workloads wake with any other use whose opt-in value you give them.
# Trust: whoever can label or annotate a workload can stop it, or raise its replicas.
params:
  hours: Mon-Fri 07:00-19:00 Europe/Berlin # When the workloads run: a window, or a list of them.
  optIn: "true" # The value of the label eventrules.io/off-hours.
  resources: [deployments.apps, statefulsets.apps] # Any that have spec.replicas.
  namespaces: [] # Names or patterns. Empty: all.
  dryRun: false # Only report.
---
name: off-hours
dryRun: "{{ params.dryRun }}"
watch: {resource: "{{ params.resources }}", namespaces: "{{ params.namespaces }}", events: SYNC}
filter:
  labels: >- # Other spellings of true fail the first check.
    eventrules.io/off-hours in
    ({{ if(params.optIn == 'true', 'true,True,TRUE,yes,on,enabled,1', params.optIn) }}),
    !eventrules.io/saved-replicas
  outside: '{{ object.metadata.annotations."eventrules.io/working-hours" || params.hours }}'
context:
  owner: # Some operators do not call themselves its controller.
    value: "{{ object.metadata.ownerReferences[?controller || contains(apiVersion, '.')] | [0] }}"
checks:
  - that: object.metadata.labels."eventrules.io/off-hours" == params.optIn
    message: to opt in, set the label eventrules.io/off-hours to {{ params.optIn }}
  - that: "!owner"
    message: >-
      the {{ owner.kind }} {{ owner.name }} owns it, and would scale it up again: scale that instead
  - that: object.spec.replicas != `null`
    message: it has no spec.replicas to save
  - that: object.spec.persistentVolumeClaimRetentionPolicy.whenScaled != 'Delete'
    message: scaling to zero would delete its volumes, since whenScaled is Delete
triggers:
  - patch:
      metadata:
        labels:
          eventrules.io/saved-replicas: "{{ to_string(object.spec.replicas) }}"
          eventrules.io/saved-by: "{{ params.optIn }}"
      spec: {replicas: 0}
---
# Whichever use saved the count: that one may be gone, and the workload has opted in to this one.
name: off-hours-morning
dryRun: "{{ params.dryRun }}"
watch: {resource: "{{ params.resources }}", namespaces: "{{ params.namespaces }}", events: SYNC}
filter:
  labels: eventrules.io/off-hours={{ params.optIn }},eventrules.io/saved-replicas
  during: '{{ object.metadata.annotations."eventrules.io/working-hours" || params.hours }}'
triggers:
  - patch:
      metadata: {labels: {eventrules.io/saved-replicas: null, eventrules.io/saved-by: null}}
      spec:
        replicas: >-
          {{ max(object.[spec.replicas, to_number(metadata.labels."eventrules.io/saved-replicas")]) }}
---
name: off-hours-opt-out
dryRun: "{{ params.dryRun }}"
watch: {resource: "{{ params.resources }}", namespaces: "{{ params.namespaces }}", events: SYNC}
filter:
  labels: eventrules.io/off-hours!={{ params.optIn }},eventrules.io/saved-replicas
  when: not_null(object.metadata.labels."eventrules.io/saved-by", 'true') == params.optIn
triggers:
  - patch:
      metadata: {labels: {eventrules.io/saved-replicas: null, eventrules.io/saved-by: null}}
      spec:
        replicas: >-
          {{ max(object.[spec.replicas, to_number(metadata.labels."eventrules.io/saved-replicas")]) }}
---
name: off-hours-awake
dryRun: "{{ params.dryRun }}"
watch:
  resource: "{{ params.resources }}"
  namespaces: "{{ params.namespaces }}"
  events: SYNC
  resync: 30m # An Event is kept for an hour.
filter:
  labels: eventrules.io/off-hours={{ params.optIn }},eventrules.io/saved-replicas
  when: object.spec.replicas > `0`
  outside: '{{ object.metadata.annotations."eventrules.io/working-hours" || params.hours }}'
limit: {count: 1, per: 20m, by: object.metadata.uid, overflow: drop}
triggers:
  - event:
      type: Warning
      reason: AwakeOffHours
      message: >-
        at {{ time_now_utc() }}, outside its working hours, this workload is up again, and stays up.
        If KEDA scales it, use a cron trigger in its ScaledObject in place of eventrules.io/off-hours
