defaults:
  object: &ci
    apiVersion: v1
    kind: Namespace
    metadata: {name: ci, labels: {eventrules.io/accept-secrets: "true"}}
  lookups:
    - &source
      apiVersion: v1
      kind: Secret
      metadata: &shared
        name: api
        namespace: shared-secrets
        annotations: {eventrules.io/copy-to: "staging, ci"}
      type: Opaque
      data: {token: bmV3}
cases:
  - name: copies to a namespace that is named and accepts
    expect:
      - create:
          metadata:
            name: api
            namespace: ci
            annotations: {eventrules.io/copy-to: null, eventrules.io/copied-from: shared-secrets}
          data: {token: bmV3}
  - name: a star names every namespace that accepts
    object: {metadata: {name: tenant}}
    lookups: [{<<: *source, metadata: {<<: *shared, annotations: {eventrules.io/copy-to: "*"}}}]
    expect:
      - create: {metadata: {namespace: tenant}}
  - name: a namespace gains nothing by the label alone
    object: {metadata: {name: tenant}}
    expect: nothing
  - name: ignores a namespace that does not accept
    object: {metadata: {labels: null}}
    expect: nothing
  - name: ignores a Secret without the annotation
    lookups: [{<<: *source, metadata: {name: api, namespace: shared-secrets}}]
    expect: nothing
  - name: ignores a Secret in another namespace
    lookups: [{<<: *source, metadata: {<<: *shared, namespace: tenant}}]
    expect: nothing
  - name: only warns about a Secret that is no copy
    lookups: [*source, {<<: *source, metadata: {name: api, namespace: ci}}]
    expect:
      - unchanged: create
      - {event: {type: Warning, reason: NotCopied}, target: &on-source {namespace: shared-secrets}}
  - name: updates a copy, and drops the keys that are gone
    object: &copy
      <<: *source
      metadata: {name: api, namespace: ci, labels: {eventrules.io/copy: "true"}}
      data: {token: b2xk, extra: b2xk}
    lookups: &both [*source, *ci]
    expect:
      - jsonPatch: {data: {token: bmV3, extra: null}}
  - name: leaves a current copy
    object: {<<: *copy, data: {token: bmV3}}
    lookups: *both
    expect: nothing
  - name: leaves a Secret that is no copy
    object: {<<: *copy, metadata: {name: api, namespace: ci}}
    lookups: *both
    expect: nothing
  - name: only warns about an outdated copy that is immutable
    object: {<<: *copy, immutable: true}
    lookups: *both
    expect: &stuck
      - {event: {type: Warning, reason: NotUpdated}, target: *on-source}
  - name: only warns about an outdated copy of another type
    object: {<<: *copy, type: kubernetes.io/tls}
    lookups: *both
    expect: *stuck
  - name: leaves a copy whose source has gone
    object: *copy
    lookups: [*ci]
    expect: nothing
  - name: leaves a copy whose namespace is not named
    object: *copy
    lookups: [*ci, {<<: *source, metadata: {<<: *shared, annotations: {eventrules.io/copy-to: qa}}}]
    expect: nothing
  - name: leaves a copy whose namespace does not accept
    object: *copy
    lookups: [*source, {<<: *ci, metadata: {name: ci}}]
    expect: nothing
  - name: only warns about a copy that a controller has taken over
    object:
      <<: *copy
      metadata:
        name: api
        namespace: ci
        labels: {eventrules.io/copy: "true"}
        ownerReferences: [{kind: ExternalSecret, name: api, controller: true}]
    lookups: *both
    expect:
      - {event: {message: the copy in ci now belongs to ExternalSecret api}, target: *on-source}
  - name: notes that a copy has a new source
    object:
      <<: *source
      metadata:
        name: api
        namespace: ci
        labels: {eventrules.io/copy: "true"}
        annotations: {eventrules.io/copied-from: vault}
    lookups: *both
    expect:
      - unchanged: jsonPatch
      - patch: {metadata: {annotations: {eventrules.io/copied-from: shared-secrets}}}
  - name: warns about a named namespace whose opt-in value is misspelt
    object: *source
    lookups: [*ci, {<<: *ci, metadata: {name: staging, labels: {eventrules.io/accept-secrets: ture}}}]
    expect: [event: {type: Warning, reason: NotCopied}]
  - name: does not warn about a source whose namespaces all accept
    object: *source
    lookups: [*ci, {<<: *ci, metadata: {name: staging, labels: {eventrules.io/accept-secrets: "true"}}}]
    expect: nothing
  - name: warns about a namespace that does not accept
    object: *source
    lookups: [*ci, {<<: *ci, metadata: {name: staging}}]
    expect:
      - event: &unwilling
          type: Warning
          message: the namespace staging lacks the label eventrules.io/accept-secrets=true
  - name: warns about another spelling of true, also for a star
    object: {<<: *source, metadata: {<<: *shared, annotations: {eventrules.io/copy-to: "*"}}}
    lookups:
      - *ci
      - {<<: *ci, metadata: {name: staging, labels: {eventrules.io/accept-secrets: "True"}}}
      - {<<: *ci, metadata: {name: refusing, labels: {eventrules.io/accept-secrets: "false"}}}
      - {<<: *ci, metadata: {name: unlabelled}}
    expect:
      - event: *unwilling
  - name: warns about each entry that is no namespace
    object: {<<: *source, metadata: {<<: *shared, annotations: {eventrules.io/copy-to: "team-*, ci qa, ci,"}}}
    lookups: [*ci]
    expect:
      - event:
          type: Warning
          message: >-
            there is no namespace "team-*": eventrules.io/copy-to takes whole names with commas
            between them, or * for all
      - event: {type: Warning, reason: NotCopied}
  - name: warns about the source's own namespace
    object: {<<: *source, metadata: {<<: *shared, annotations: {eventrules.io/copy-to: shared-secrets}}}
    lookups: [{<<: *ci, metadata: {name: shared-secrets, labels: {eventrules.io/accept-secrets: "true"}}}]
    expect:
      - event: {message: the namespace shared-secrets holds the source}
  - name: warns about a label in place of the annotation
    object: {<<: *source, metadata: {name: api, namespace: shared-secrets, labels: {eventrules.io/copy-to: ci}}}
    lookups: [*ci]
    expect:
      - event: {message: "eventrules.io/copy-to must be an annotation, not a label"}
