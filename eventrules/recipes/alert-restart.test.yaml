# 2030-01-01T00:00:00Z, the time of each case, is 1893456000.
defaults:
  request:
    body:
      alerts:
        - &alert
          status: firing
          startsAt: "2029-12-31T22:00:00.123456789Z"
          labels: {alertname: Stuck, namespace: shop, deployment: web}
  lookups:
    - &web
      apiVersion: apps/v1
      kind: Deployment
      metadata: &named
        name: web
        namespace: shop
        labels: &optIn {eventrules.io/restart-on-alert: "true"}
cases:
  - name: restarts the Deployment and records when
    expect: &restarted
      - target: web
        patch:
          metadata: {labels: {eventrules.io/alert-restarted: "1893456000"}}
          spec:
            template:
              metadata: {annotations: {eventrules.io/alert-restarted-at: "2030-01-01T00:00:00Z"}}
  - name: restarts once for several alerts
    request: {body: {alerts: [*alert, {<<: *alert, startsAt: "2029-12-31T23:00:00+01:00"}]}}
    expect: *restarted
  - name: restarts each workload of a notification, and no namesake
    request:
      body:
        alerts:
          - {<<: *alert, status: resolved}
          - {<<: *alert, labels: {alertname: NamesNothing}}
          - {<<: *alert, labels: {namespace: shop, deployment: gone}}
          - {<<: *alert, labels: {namespace: shop, statefulset: web}}
          - {<<: *alert, labels: {namespace: ops, daemonset: web}}
    lookups:
      - *web
      - {<<: *web, kind: StatefulSet}
      - {<<: *web, kind: DaemonSet}
      - {<<: *web, kind: DaemonSet, metadata: {<<: *named, namespace: ops}}
    expect:
      - {patch: {}, target: {kind: StatefulSet, namespace: shop}}
      - {patch: {}, target: {kind: DaemonSet, namespace: ops}}
  - name: ignores an alert that began before the last restart
    lookups:
      - &restartedAnHourAgo
        <<: *web
        metadata: {<<: *named, labels: {<<: *optIn, eventrules.io/alert-restarted: "1893452400"}}
    expect: nothing
  - name: restarts for an alert that began since, beside one that did not
    request: {body: {alerts: [*alert, &recent {<<: *alert, startsAt: "2029-12-31T23:20:00Z"}]}}
    lookups: [*restartedAnHourAgo]
    expect: *restarted
  - name: does not restart within the cooldown
    params: {cooldown: 61m}
    request: {body: {alerts: [*recent]}}
    lookups: [*restartedAnHourAgo]
    expect: nothing
  - name: counts a restart by kubectl
    lookups:
      - <<: *web
        spec:
          template:
            metadata: {annotations: {kubectl.kubernetes.io/restartedAt: "2030-01-01T01:00:00+02:00"}}
    expect: nothing
  - name: ignores records that are no times
    lookups:
      - <<: *web
        metadata: {<<: *named, labels: {<<: *optIn, eventrules.io/alert-restarted: never}}
        spec: {template: {metadata: {annotations: {kubectl.kubernetes.io/restartedAt: today}}}}
    expect: *restarted
  - name: ignores a restart whose time has no zone, as scripts write it
    lookups:
      - <<: *web
        spec:
          template:
            metadata: {annotations: {kubectl.kubernetes.io/restartedAt: "2029-01-01T10:00:00.123456"}}
    expect: *restarted
  - name: records the alert's start if its clock is ahead
    request: {body: {alerts: [{<<: *alert, startsAt: "2030-01-01T00:01:00Z"}]}}
    expect:
      - {target: web, patch: {metadata: {labels: {eventrules.io/alert-restarted: "1893456060"}}}}
  - name: ignores a start far in the future
    request: {body: {alerts: [{<<: *alert, startsAt: "2031-01-01T00:00:00Z"}]}}
    expect: nothing
  - name: ignores an alert without a namespace
    request: {body: {alerts: [{<<: *alert, labels: {deployment: web}}]}}
    expect: nothing
  - name: ignores a body without alerts
    request: {body: {alerts: null}}
    expect: nothing
  - name: ignores a workload without the label
    lookups: [{<<: *web, metadata: {<<: *named, labels: {}}}]
    expect: nothing
  - name: ignores a paused Deployment
    lookups: [{<<: *web, spec: {paused: true}}]
    expect: nothing
  - name: ignores other namespaces
    params: {namespaces: team-*}
    expect: nothing
  - name: reads other labels
    params: {alertLabels: {namespace: exported_namespace, Deployment: app}}
    request: {body: {alerts: [{<<: *alert, labels: {exported_namespace: shop, app: web}}]}}
    expect: *restarted
  - name: leaves alone what an operator owns
    lookups:
      - &owned
        <<: *web
        metadata:
          <<: *named
          ownerReferences: [{apiVersion: example.com/v1, kind: Shop, name: main, uid: "1"}]
    expect: nothing
  - name: restarts it if that owner is allowed
    params: {allowOwners: Shop}
    lookups: [*owned]
    expect: *restarted
  - name: warns of an owner
    object: *owned
    lookups: []
    expect:
      - event: {type: Warning, reason: NotOptedIn}
  - name: warns of another spelling of true
    object: {<<: *web, metadata: {<<: *named, labels: {eventrules.io/restart-on-alert: "yes"}}}
    lookups: []
    expect:
      - event: {message: "to opt in, set the label eventrules.io/restart-on-alert to true"}
  - name: does not warn of a workload that it can restart
    object: *web
    lookups: []
    expect: nothing
