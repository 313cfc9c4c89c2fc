defaults:
  now: "2030-01-02T09:00:00Z" # An hour after the tick.
  lookups:
    - &shop
      apiVersion: v1
      kind: Namespace
      metadata: {name: shop, labels: {eventrules.io/failed-jobs: "true"}}
    - &etl
      apiVersion: batch/v1
      kind: Job
      metadata: {name: etl, namespace: shop}
      status:
        conditions:
          - &failed
            type: Failed
            status: "True"
            reason: BackoffLimitExceeded
            lastTransitionTime: "2030-01-01T08:00:00Z"
cases:
  - name: lists a failed Job
    expect: &posted
      - http:
          url: {fromEnv: CHAT_WEBHOOK_URL}
          body: {text: "1 Job failed in the last 24h:\n• shop/etl: BackoffLimitExceeded"}
  - name: lists the newest, and counts the others
    params: {lines: 1}
    lookups:
      - *shop
      - *etl
      - {<<: *etl, metadata: {name: z, namespace: shop}}
      - <<: *etl
        metadata: {name: new, namespace: shop}
        status: {conditions: [{<<: *failed, reason: null, lastTransitionTime: "2030-01-02T07:59:59Z"}]}
    expect:
      - http: {body: {text: "3 Jobs failed in the last 24h:\n• shop/new: Failed\nand 2 more"}}
  - name: keeps names and reasons as text
    lookups:
      - *shop
      - <<: *etl
        metadata: {name: www.example.com, namespace: shop}
        status: {conditions: [{<<: *failed, reason: "*a*\nb"}]}
    expect:
      - http: {body: {text: "1 Job failed in the last 24h:\n• `shop/www.example.com`: `*a* b`"}}
  - name: leaves out the failures of other days, and other Jobs
    lookups:
      - *shop
      - {<<: *etl, status: {conditions: [{<<: *failed, lastTransitionTime: "2030-01-01T07:59:59Z"}]}}
      - <<: *etl
        metadata: {name: after-the-tick, namespace: shop}
        status: {conditions: [{<<: *failed, lastTransitionTime: "2030-01-02T08:00:00Z"}]}
      - <<: *etl
        metadata: {name: complete, namespace: shop}
        status: {conditions: [{<<: *failed, type: Complete}]}
      - {<<: *etl, metadata: {name: running, namespace: shop}, status: {}}
      - {<<: *etl, metadata: {name: etl, namespace: unwilling}}
    expect: nothing
  - name: says so on a day without failures, if asked
    params: {whenNone: No Job failed.}
    lookups: [*shop]
    expect:
      - http: {body: {text: No Job failed.}}
  - name: says nothing if no namespace has opted in
    params: {whenNone: No Job failed.}
    lookups: [*etl]
    expect: nothing
  - name: takes another spelling of true
    lookups: [{<<: *shop, metadata: {name: shop, labels: {eventrules.io/failed-jobs: "yes"}}}, *etl]
    expect: *posted
  - name: ignores other namespaces
    params: {namespaces: team-*}
    expect: nothing
  - name: looks back a week
    params: {period: 7d}
    now: "2030-01-07T08:00:00Z"
    expect:
      - http: {body: {text: "1 Job failed in the last 7d:\n• shop/etl: BackoffLimitExceeded"}}
  - name: names the cluster, for another chat
    params: {cluster: prod, url: {fromEnv: DISCORD}, textKey: content}
    expect:
      - http:
          url: {fromEnv: DISCORD}
          body:
            content: "[prod] 1 Job failed in the last 24h:\n• shop/etl: BackoffLimitExceeded"
            text: null
