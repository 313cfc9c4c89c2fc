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
          metadata: {labels: {eventrules.io/saved-replicas: "3"}}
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
          metadata: {labels: {eventrules.io/saved-replicas: null}}
          spec: {replicas: 3}
  - name: leaves up what someone scaled up at night
    object: {<<: *asleep, spec: {replicas: 1}}
    expect: nothing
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
