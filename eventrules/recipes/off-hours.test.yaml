defaults:
  now: 2030-01-07T18:00:00Z # Monday, 19:00 in Berlin.
  object:
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, labels: &opted-in {eventrules.io/off-hours: "true"}}
    spec: {replicas: 3}
cases:
  - name: saves the count and scales to zero in the evening
    expect: &sleeps
      - patch: &asleep
          metadata: {labels: {eventrules.io/saved-replicas: "3", eventrules.io/saved-by: "true"}}
          spec: {replicas: 0}
  - name: does so at noon on a Saturday
    now: 2030-01-12T11:00:00Z
    expect: *sleeps
  - name: follows summer time
    now: 2030-07-01T17:00:00Z
    expect: *sleeps
  - name: does nothing in working hours
    now: 2030-01-07T17:59:59Z
    expect: nothing
  - name: keeps the saved count all night
    object: *asleep
    now: 2030-01-08T05:59:59Z
    expect: nothing
  - name: restores the count in the morning
    object: *asleep
    now: &morning 2030-01-08T06:00:00Z
    expect: &wakes
      - patch:
          metadata: {labels: {eventrules.io/saved-replicas: null, eventrules.io/saved-by: null}}
          spec: {replicas: 3}
  - name: restores what an earlier release put to sleep
    object: &unsigned {metadata: {labels: {eventrules.io/saved-replicas: "3"}}, spec: {replicas: 0}}
    now: *morning
    expect: *wakes
  - name: leaves that to the use with the default opt-in
    params: {optIn: us}
    object: *unsigned
    expect: nothing
  - name: wakes what has opted in since another use put it to sleep
    object: {metadata: {labels: {eventrules.io/saved-replicas: "3", eventrules.io/saved-by: gone}}, spec: {replicas: 0}}
    now: *morning
    expect: *wakes
  - name: leaves up what KEDA or a person scaled up at night, and says so
    object: {<<: *asleep, spec: {replicas: 1}}
    expect:
      - event: {type: Warning, reason: AwakeOffHours}
  - name: still restores the saved count after that
    object: {<<: *asleep, spec: {replicas: 1}}
    now: *morning
    expect: *wakes
  - name: never scales down in the morning
    object: {<<: *asleep, spec: {replicas: 8}}
    now: *morning
    expect:
      - patch: {spec: {replicas: 8}}
  - name: restores at once what opts out at night
    object:
      metadata: {labels: {eventrules.io/off-hours: null, eventrules.io/saved-replicas: "3"}}
      spec: {replicas: 0}
    expect: *wakes
  - name: keeps a saved count that it cannot read
    object: {metadata: {labels: {eventrules.io/saved-replicas: many}}}
    now: *morning
    expect:
      - failed: max
  - name: scales a StatefulSet too
    object: &database
      apiVersion: apps/v1
      kind: StatefulSet
      metadata: {name: db, labels: *opted-in}
      spec: {replicas: 3}
    expect: *sleeps
  - name: refuses one that would lose its volumes
    object:
      <<: *database
      spec: {replicas: 3, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}
    expect:
      - refused: would delete its volumes
  - name: ignores a workload without the label
    object: {metadata: {labels: null}}
    expect: nothing
  - name: ignores one that says false
    object: {metadata: {labels: {eventrules.io/off-hours: "false"}}}
    expect: nothing
  - name: refuses another spelling of true
    object: {metadata: {labels: {eventrules.io/off-hours: "yes"}}}
    expect:
      - refused: set the label eventrules.io/off-hours to true
  - name: refuses a workload that an operator controls
    object:
      metadata:
        ownerReferences: &operator
          - {apiVersion: monitoring.coreos.com/v1, kind: Prometheus, name: main, controller: true}
    expect:
      - refused: the Prometheus main owns it
  - name: refuses one that an operator only owns
    object:
      metadata: {ownerReferences: [{apiVersion: kafka.strimzi.io/v1beta2, kind: Kafka, name: k}]}
    expect:
      - refused: the Kafka k owns it
  - name: scales one whose owner only has it deleted
    object: {metadata: {ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: preview}]}}
    expect: *sleeps
  - name: restores one that got its owner while it slept
    object:
      metadata: {labels: {eventrules.io/saved-replicas: "3"}, ownerReferences: *operator}
      spec: {replicas: 0}
    now: *morning
    expect: *wakes
  - name: refuses a kind that has no replicas
    params: {resources: daemonsets.apps}
    object: {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: agent, labels: *opted-in}}
    expect:
      - refused: no spec.replicas
  - name: stays up for the hours that it is given
    params: &chicago {hours: [Mon-Fri 08:00-18:00 America/Chicago, Sat America/Chicago]}
    expect: nothing
  - name: wakes by those same hours
    params: *chicago
    object: *asleep
    expect: *wakes
  - name: stays up for a workload's own hours
    object: {metadata: {annotations: &late {eventrules.io/working-hours: 12:00-22:00 UTC}}}
    expect: nothing
  - name: sleeps outside them
    object: {metadata: {annotations: *late}}
    now: *morning
    expect: *sleeps
  - name: wakes when an edit or a rollback gives it hours that are open
    object:
      metadata: {labels: &saved {eventrules.io/saved-replicas: "3"}, annotations: *late}
      spec: {replicas: 0}
    expect: *wakes
  - name: reports hours that it cannot read, and leaves the workload up
    object: {metadata: {annotations: &unreadable {eventrules.io/working-hours: 9:00-5:00}}}
    expect:
      - failed: could last 8h or 20h
  - name: reports them at once for a workload that sleeps
    object: {metadata: {labels: *saved, annotations: *unreadable}, spec: {replicas: 0}}
    expect:
      - failed: could last 8h or 20h
  - name: restores such a workload if it opts out
    object:
      metadata:
        labels: {<<: *saved, eventrules.io/off-hours: null}
        annotations: *unreadable
      spec: {replicas: 0}
    expect: *wakes
  - name: keeps to its namespaces
    params: {namespaces: dev-*}
    expect: nothing
  - name: wakes what it put to sleep under an empty opt-in value
    params: {optIn: ""}
    object:
      metadata: {labels: {<<: *saved, eventrules.io/off-hours: "", eventrules.io/saved-by: ""}}
      spec: {replicas: 0}
    now: *morning
    expect: *wakes
