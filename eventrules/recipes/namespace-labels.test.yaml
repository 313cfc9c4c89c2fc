defaults:
  object:
    apiVersion: v1
    kind: Pod
    metadata: {name: web, namespace: shop}
  lookups:
    - &shop
      apiVersion: v1
      kind: Namespace
      metadata: {name: shop, labels: {eventrules.io/label-pods: "true", team: sales}}
cases:
  - name: labels a pod
    expect: &labelled
      - patch: &inherited
          metadata: {labels: {team: sales, eventrules.io/inherits-team: "true"}}
  - name: leaves a pod that is current
    object: *inherited
    expect: nothing
  - name: follows a change
    object: {metadata: {labels: {team: old, eventrules.io/inherits-team: "true"}}}
    expect: *labelled
  - name: removes the label when the namespace loses it
    object: *inherited
    lookups: &no-team
      - {<<: *shop, metadata: {name: shop, labels: {eventrules.io/label-pods: "true"}}}
    expect: &removed
      - patch: {metadata: {labels: {team: null, eventrules.io/inherits-team: null}}}
  - name: removes it when the namespace opts out
    object: *inherited
    lookups: &opted-out
      - {<<: *shop, metadata: {name: shop, labels: {team: sales}}}
    expect: *removed
  - name: never changes a pod's own label
    object: &own {metadata: {labels: {team: own}}}
    expect: nothing
  - name: never removes a pod's own label
    object: *own
    lookups: *no-team
    expect: nothing
  - name: ignores a namespace that did not opt in
    lookups: *opted-out
    expect: nothing
  - name: copies a label with a prefix
    params: &centre {label: example.com/centre}
    lookups:
      - <<: *shop
        metadata: {name: shop, labels: {eventrules.io/label-pods: "true", example.com/centre: c1}}
    expect:
      - patch: &has-centre
          metadata:
            labels: {example.com/centre: c1, eventrules.io/inherits-example.com.centre: "true"}
  - name: removes that too
    params: *centre
    object: *has-centre
    expect:
      - patch:
          metadata:
            labels: {example.com/centre: null, eventrules.io/inherits-example.com.centre: null}
  - name: takes over what another use labelled before the namespace opted in to this one
    object: {metadata: {labels: {team: old, eventrules.io/inherits-team: other}}}
    expect: [patch: {metadata: {labels: {eventrules.io/inherits-team: "true"}}}]
  - name: keeps to its namespaces
    params: {namespaces: dev-*}
    expect: nothing
  - name: warns a namespace that opts in without the label
    object: {<<: *shop, metadata: {name: new, labels: {eventrules.io/label-pods: "true"}}}
    expect: &warned
      - event: {type: Warning, reason: PodsNotLabelled}
  - name: warns one with another spelling of true
    object: {<<: *shop, metadata: {name: new, labels: {eventrules.io/label-pods: "yes", team: a}}}
    expect: *warned
  - name: does not warn one that has both
    object: *shop
    lookups: []
    expect: nothing
