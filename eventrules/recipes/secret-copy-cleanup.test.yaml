defaults:
  object:
    apiVersion: v1
    kind: Secret
    metadata:
      name: api
      namespace: ci
      labels: {eventrules.io/copy: "true"}
      managedFields:
        - manager: eventrules
          fieldsV1: &label {"f:metadata": {"f:labels": {"f:eventrules.io/copy": {}}}}
  lookups:
    - &origin
      apiVersion: v1
      kind: Namespace
      metadata: &removes {name: shared-secrets, labels: {eventrules.io/remove-copies: "true"}}
    - &ci {<<: *origin, metadata: {name: ci, labels: {eventrules.io/accept-secrets: "true"}}}
cases:
  - name: deletes a copy whose source has gone
    expect: &deleted
      - delete: {}
  - name: keeps a copy that both sides want
    lookups:
      - *origin
      - *ci
      - &source
        apiVersion: v1
        kind: Secret
        metadata: &shared
          name: api
          namespace: shared-secrets
          annotations: {eventrules.io/copy-to: "staging, ci"}
    expect: nothing
  - name: keeps a copy that a star names
    lookups:
      - *origin
      - *ci
      - {<<: *source, metadata: {<<: *shared, annotations: {eventrules.io/copy-to: "*"}}}
    expect: nothing
  - name: deletes a copy that the source no longer names
    lookups:
      - *origin
      - *ci
      - {<<: *source, metadata: {<<: *shared, annotations: {eventrules.io/copy-to: staging}}}
    expect: *deleted
  - name: deletes a copy whose namespace no longer accepts
    lookups: [*origin, *source, {<<: *ci, metadata: {name: ci}}]
    expect: *deleted
  - name: keeps a Secret without the label
    object: {metadata: {labels: null}}
    expect: nothing
  - name: keeps a Secret that someone else labelled, even if a rule wrote its data
    object:
      metadata:
        managedFields:
          - {manager: kubectl-create, fieldsV1: *label}
          - {manager: eventrules, fieldsV1: {"f:data": {}}}
    expect: nothing
  - name: deletes nothing unless shared-secrets opts in
    lookups: [*ci, {<<: *origin, metadata: {name: shared-secrets}}]
    expect: nothing
  - name: deletes nothing once shared-secrets is being deleted
    lookups: [*ci, {<<: *origin, metadata: {<<: *removes, deletionTimestamp: "2030-01-01T00:00:00Z"}}]
    expect: nothing
  - name: deletes a copy that names this source
    object: {metadata: {annotations: {eventrules.io/copied-from: shared-secrets}}}
    expect: *deleted
  - name: keeps a copy from another source
    object: {metadata: {annotations: {eventrules.io/copied-from: vault}}}
    expect: nothing
  - name: keeps a copy that a controller has taken over
    object: {metadata: {ownerReferences: [{kind: ExternalSecret, name: api, controller: true}]}}
    expect: nothing
  - name: a use for another source keeps a copy that does not name its source
    params: {source: vault}
    lookups: [{<<: *origin, metadata: {<<: *removes, name: vault}}, *ci]
    expect: nothing
