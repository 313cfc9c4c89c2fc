defaults:
  object: &source
    apiVersion: v1
    kind: Secret
    metadata:
      name: api
      namespace: shared-secrets
      annotations: {eventrules.io/copy-to: "ci, unwilling"}
    type: Opaque
    data: {token: bmV3}
  lookups:
    - &ci
      apiVersion: v1
      kind: Namespace
      metadata: {name: ci, labels: &accepts {eventrules.io/accept-secrets: "true"}}
    - {<<: *ci, metadata: {name: tenant, labels: *accepts}}
    - {<<: *ci, metadata: {name: unwilling}}
cases:
  - name: copies to the namespaces that are named and accept
    expect:
      - create:
          metadata: {name: api, namespace: ci, annotations: null}
          data: {token: bmV3}
  - name: a star names every namespace that accepts
    object: {metadata: {annotations: {eventrules.io/copy-to: "*"}}}
    expect:
      - create: {metadata: {namespace: ci}}
      - create: {metadata: {namespace: tenant}}
  - name: updates a copy, and drops the keys that are gone
    lookups:
      - *ci
      - &copy
        <<: *source
        metadata: {name: api, namespace: ci, labels: {eventrules.io/copy: "true"}}
        data: {token: b2xk, extra: b2xk}
    expect:
      - jsonPatch: {data: {token: bmV3, extra: null}}
        target: {namespace: ci, name: api}
  - name: leaves a current copy
    lookups: [*ci, {<<: *copy, data: {token: bmV3}}]
    expect: nothing
  - name: only warns about a Secret that is no copy
    lookups: [*ci, {<<: *copy, metadata: {name: api, namespace: ci}}]
    expect:
      - event: {type: Warning, reason: NotCopied}
  - name: only warns about an outdated copy that is immutable
    lookups: [*ci, {<<: *copy, immutable: true}]
    expect: &stuck
      - event: {type: Warning, reason: NotUpdated}
  - name: only warns about an outdated copy of another type
    lookups: [*ci, {<<: *copy, type: kubernetes.io/tls}]
    expect: *stuck
  - name: ignores a Secret without the annotation
    object: {metadata: {annotations: null}}
    expect: nothing
  - name: ignores a Secret in another namespace
    object: {metadata: {namespace: tenant}}
    expect: nothing
  - name: serves a new namespace that is named
    object: *ci
    lookups: [*source]
    expect:
      - create: {metadata: {name: api, namespace: ci}, data: {token: bmV3}}
  - name: a namespace gains nothing by the label alone
    object: {<<: *ci, metadata: {name: tenant, labels: *accepts}}
    lookups: [*source]
    expect: nothing
