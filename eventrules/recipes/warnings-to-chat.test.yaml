defaults:
  now: 2030-01-01T12:00:00Z
  object:
    apiVersion: v1
    kind: Event
    metadata: {name: warning, namespace: shop, creationTimestamp: "2030-01-01T11:00:00Z"}
    involvedObject: {kind: Pod, name: web-5d8f7c9b64-x2k9p}
    type: Warning
    reason: BackOff
    message: restarting
    lastTimestamp: "2030-01-01T11:59:00Z"
  lookups:
    - &shop
      apiVersion: v1
      kind: Namespace
      metadata: {name: shop, labels: {eventrules.io/warnings-to-chat: "true"}}
    - apiVersion: v1
      kind: Pod
      metadata:
        name: web-5d8f7c9b64-x2k9p
        ownerReferences: [{kind: ReplicaSet, name: web-5d8f7c9b64, controller: true}]
cases:
  - name: names the Deployment of a pod
    expect: &posted
      - http:
          url: {fromEnv: CHAT_WEBHOOK_URL}
          body: {text: "shop/web: BackOff: restarting"}
  - name: names the Deployment of a ReplicaSet
    object: {involvedObject: {kind: ReplicaSet, name: web-5d8f7c9b64}}
    expect: *posted
  - name: names the CronJob of a Job
    object: {involvedObject: {kind: Job, name: web-31557600}}
    expect: *posted
  - name: names the Deployment of a pod that is gone
    lookups: [*shop]
    expect: *posted
  - name: names any other pod that is gone
    object: {involvedObject: {kind: Pod, name: web-https}}
    expect:
      - http: {body: {text: "shop/web-https: BackOff: restarting"}}
  - name: keeps mentions and links as text
    object: {message: "<!channel> <https://example.com|sign in>"}
    expect:
      - http: {body: {text: "shop/web: BackOff: `‹!channel› ‹https[:]//example.com|sign in›`"}}
  - name: posts a warning that recurs
    oldObject: {lastTimestamp: "2030-01-01T11:58:00Z"}
    expect: *posted
  - name: reads the time of a series
    object: {lastTimestamp: null, series: {lastObservedTime: "2030-01-01T11:59:00.000000Z"}}
    expect: *posted
  - name: ignores an old warning
    now: 2030-01-01T12:04:00Z
    expect: nothing
  - name: ignores a Normal Event
    object: {type: Normal}
    expect: nothing
  - name: ignores a namespace without the label
    lookups: [{<<: *shop, metadata: {name: shop}}]
    expect: nothing
  - name: names the CronJob of a pod that is gone
    object: {involvedObject: {name: web-31557600-x2k9p}}
    expect: *posted
  - name: keeps the date in a Job's name
    object: {involvedObject: {kind: Job, name: load-20300101}}
    expect:
      - http: {body: {text: "shop/load-20300101: BackOff: restarting"}}
  - name: keeps the name of any other kind
    object: {involvedObject: {kind: PersistentVolumeClaim, name: web-5d8f7c9b64}}
    expect:
      - http: {body: {text: "shop/web-5d8f7c9b64: BackOff: restarting"}}
  - name: keeps the name of a pod without a controller
    lookups: [*shop, {apiVersion: v1, kind: Pod, metadata: {name: web-5d8f7c9b64-x2k9p}}]
    expect:
      - http: {body: {text: "shop/web-5d8f7c9b64-x2k9p: BackOff: restarting"}}
  - name: posts a warning about nothing in particular
    object: {involvedObject: null}
    expect:
      - http: {body: {text: "shop/: BackOff: restarting"}}
  - name: takes another spelling of true
    lookups: [{<<: *shop, metadata: {name: shop, labels: {eventrules.io/warnings-to-chat: "yes"}}}]
    expect: *posted
  - name: names the cluster, for another chat
    params: {cluster: prod, url: {fromEnv: DISCORD}, textKey: content}
    expect:
      - http:
          url: {fromEnv: DISCORD}
          body: {content: "[prod] shop/web: BackOff: restarting", text: null}
