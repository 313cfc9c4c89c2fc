defaults:
  object:
    apiVersion: apps/v1
    kind: Deployment
    metadata: &web
      name: web
      labels: &restart {eventrules.io/restart: "true"}
      annotations: &record
        eventrules.io/config-hashes: '{"flags":"h70b4364d291dfe8103ecdb5cdd85907","settings":"h70b4364d291dfe8103ecdb5cdd85907"}'
    spec: &spec
      template:
        spec:
          volumes: [{name: a, configMap: {name: settings}}]
          containers: [{name: a, envFrom: [{configMapRef: {name: flags}}]}]
  lookups:
    - &flags
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: flags, resourceVersion: "6", labels: *restart}
      data: {mode: old}
    - &new-settings
      <<: *flags
      metadata: {name: settings, resourceVersion: "7", labels: *restart}
      data: {mode: new}
cases:
  - name: restarts a workload whose ConfigMap has changed
    expect: &restarted
      - patch:
          spec: {template: {metadata: {annotations: {eventrules.io/restarted-for: settings@7}}}}
  - name: restarts a StatefulSet
    object: {apiVersion: apps/v1, kind: StatefulSet, metadata: *web, spec: *spec}
    expect: *restarted
  - name: restarts a DaemonSet
    object: {apiVersion: apps/v1, kind: DaemonSet, metadata: *web, spec: *spec}
    expect: *restarted
  - name: restarts once for two changes
    lookups: [{<<: *flags, data: {mode: new}}, *new-settings]
    expect:
      - patch:
          spec:
            template: {metadata: {annotations: {eventrules.io/restarted-for: "flags@6,settings@7"}}}
  - name: restarts nothing for the same data, or for a ConfigMap that it does not use
    lookups: &unchanged
      - *flags
      - {<<: *new-settings, data: {mode: old}}
      - {<<: *new-settings, metadata: {name: other, labels: *restart}}
    expect: nothing
  - name: only records the data that it first sees
    object: {metadata: {annotations: null}}
    lookups: *unchanged
    expect:
      - patch: {metadata: {annotations: *record}, spec: {template: {metadata: null}}}
  - name: only records the data when a rollback has brought back an old record
    object: {metadata: {labels: {eventrules.io/config-checksum: of-a-newer-record}}}
    expect:
      - {rule: configmap-restart-record, patch: {spec: {template: {metadata: null}}}}
  - name: only forgets a ConfigMap that it no longer uses
    object: {spec: {template: {spec: {volumes: null}}}}
    expect:
      - patch:
          metadata: {annotations: {eventrules.io/config-hashes: '{"flags":"h70b4364d291dfe8103ecdb5cdd85907"}'}}
          spec: {template: {metadata: null}}
  - name: waits for a deleted ConfigMap that the pods need
    lookups: [*new-settings]
    expect: nothing
  - name: does not wait for an optional one
    object:
      spec:
        template:
          spec: {containers: [{name: a, envFrom: [{configMapRef: {name: flags, optional: true}}]}]}
    lookups: [*new-settings]
    expect: *restarted
  - name: neither waits nor restarts for a ConfigMap without the label
    lookups: [{<<: *flags, metadata: {name: flags}, data: {mode: new}}, *new-settings]
    expect: *restarted
  - name: ignores a workload without the label
    object: {metadata: {labels: null}}
    expect: nothing
