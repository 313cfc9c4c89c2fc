defaults:
  now: 2030-01-08T00:00:00Z
  object:
    apiVersion: apps/v1
    kind: Deployment
    metadata: &week-old
      name: preview
      uid: u1
      creationTimestamp: "2029-01-01T00:00:00Z"
      labels:
        eventrules.io/ttl: 1w
        eventrules.io/ttl-since: &record 2030-01-01T00.00.00Z_h53e18331ec26333_hac12faf43199d85
      managedFields:
        - &helm
          manager: helm
          time: "2030-01-01T00:00:00Z"
          fieldsV1: {"f:spec": {}, "f:metadata": &ttl {"f:labels": {"f:eventrules.io/ttl": {}}}}
cases:
  - name: deletes an object that has had its value for that long
    expect:
      - delete: {}
  - name: deletes other kinds too
    object: {apiVersion: v1, kind: Service, metadata: *week-old}
    expect:
      - delete: {}
  - name: waits until then
    now: 2030-01-07T23:59:59Z
    expect: nothing
  - name: only starts the time of an old object that opts in
    object: {metadata: {labels: {eventrules.io/ttl-since: null}}}
    expect:
      - patch:
          metadata:
            labels: &started
              eventrules.io/ttl-since: 2030-01-08T00.00.00Z_h53e18331ec26333_hac12faf43199d85
  - name: keeps a pod's record in an annotation
    object: {apiVersion: v1, kind: Pod, metadata: {<<: *week-old, labels: {eventrules.io/ttl: 1w}}}
    expect:
      - patch: {metadata: {annotations: *started, labels: {eventrules.io/ttl-since: null}}}
  - name: does not judge a new value by the time of the old one
    object: {metadata: {labels: {eventrules.io/ttl: 1d}}}
    expect:
      - patch:
          metadata:
            labels:
              eventrules.io/ttl-since: 2030-01-08T00.00.00Z_hd9d9ce0ca0954d9_hac12faf43199d85
  - name: does not judge a copy by the time of its original
    object: {metadata: {uid: u2}}
    expect:
      - patch:
          metadata:
            labels:
              eventrules.io/ttl-since: 2030-01-08T00.00.00Z_h427c62cf324cf42_hac12faf43199d85
  - name: keeps the time through a release
    object: {metadata: {managedFields: [&release {<<: *helm, time: "2030-01-08T00:00:00Z"}]}}
    expect:
      - patch:
          metadata:
            labels:
              eventrules.io/ttl-since: 2030-01-01T00.00.00Z_h53e18331ec26333_h702d576cf5368ae
  - name: starts again after a release that it did not see
    now: 2030-01-08T00:01:00Z
    object: {metadata: {managedFields: [*release]}}
    expect:
      - patch:
          metadata:
            labels:
              eventrules.io/ttl-since: 2030-01-08T00.01.00Z_h53e18331ec26333_h702d576cf5368ae
  - name: starts again after a release that brought an old record back
    object:
      metadata:
        managedFields:
          - <<: *release
            fieldsV1:
              "f:spec": {}
              "f:metadata":
                "f:labels": {"f:eventrules.io/ttl": {}, "f:eventrules.io/ttl-since": {}}
    expect: &started-again
      - patch:
          metadata:
            labels:
              eventrules.io/ttl-since: 2030-01-08T00.00.00Z_h53e18331ec26333_h702d576cf5368ae
  - name: starts again when the label is set again by hand
    object: {metadata: {managedFields: [&by-hand {<<: *release, fieldsV1: {"f:metadata": *ttl}}]}}
    expect: *started-again
  - name: forgets the time of an object that is kept forever
    object: {metadata: {labels: {eventrules.io/ttl: forever}}}
    expect: &forgotten
      - patch: {metadata: {labels: {eventrules.io/ttl-since: null}}}
  - name: forgets the time when the label goes
    object: {metadata: {labels: {eventrules.io/ttl: null}}}
    expect: *forgotten
  - name: ignores a label that a controller copied
    object:
      metadata: &owned
        labels: {eventrules.io/ttl-since: null}
        ownerReferences: [{kind: Prometheus, name: main, controller: true}]
    expect: nothing
  - name: takes a label that was put on such an object by hand
    object: {metadata: {<<: *owned, managedFields: [*by-hand]}}
    expect: *started-again
  - name: takes the label of a CronJob's Job
    object:
      metadata: {<<: *owned, ownerReferences: [{kind: CronJob, name: nightly, controller: true}]}
    expect:
      - patch: {metadata: {labels: *started}}
  - name: reports a time that it cannot read
    rule: ttl
    object: {metadata: {labels: {eventrules.io/ttl: "7"}}}
    expect:
      - failed: is not a duration
  - name: ignores annotations, which a rollback brings back
    object:
      metadata:
        labels: null
        annotations: {eventrules.io/ttl: 1w, eventrules.io/ttl-since: *record}
    expect: nothing
  - name: ignores kube-system
    object: {metadata: {namespace: kube-system}}
    expect: nothing
  - name: keeps to its namespaces
    params: {namespaces: preview-*}
    expect: nothing
  - name: may exclude no namespace
    params: {excludeNamespaces: []}
    object: {metadata: {namespace: kube-system}}
    expect:
      - delete: {}
  - name: deletes a kind that it is given
    params: {resources: secrets}
    object: {apiVersion: v1, kind: Secret, metadata: *week-old}
    expect:
      - delete: {}
