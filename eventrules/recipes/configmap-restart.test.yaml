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
      spec: &optional
        template:
          spec: {containers: [{name: a, envFrom: [{configMapRef: {name: flags, optional: true}}]}]}
    lookups: [*new-settings]
    expect:
      - patch:
          spec:
            template: {metadata: {annotations: {eventrules.io/restarted-for: "flags@absent-1,settings@7"}}}
  - name: restarts for an optional ConfigMap that is deleted
    object: {spec: *optional}
    lookups: [&settings {<<: *new-settings, data: {mode: old}}]
    expect:
      - patch:
          metadata: &absent
            annotations:
              eventrules.io/config-hashes: '{"flags":"absent","settings":"h70b4364d291dfe8103ecdb5cdd85907"}'
          spec: {template: {metadata: {annotations: {eventrules.io/restarted-for: flags@absent-1}}}}
  - name: restarts only once for that
    object: {metadata: *absent, spec: *optional}
    lookups: [*settings]
    expect: nothing
  - name: restarts for an optional ConfigMap that is created later
    object: {metadata: *absent, spec: *optional}
    lookups: *unchanged
    expect:
      - patch:
          metadata: {annotations: *record}
          spec: {template: {metadata: {annotations: {eventrules.io/restarted-for: flags@6}}}}
  - name: only records an absence that it first sees
    object: {metadata: {annotations: null}, spec: *optional}
    lookups: [*settings]
    expect:
      - patch: {metadata: *absent, spec: {template: {metadata: null}}}
  - name: only adds an absence to the record of an earlier release
    object:
      metadata: {annotations: {eventrules.io/config-hashes: '{"settings":"h70b4364d291dfe8103ecdb5cdd85907"}'}}
      spec: *optional
    lookups: [*settings]
    expect:
      - patch: {metadata: *absent, spec: {template: {metadata: null}}}
  - name: records no absence of a ConfigMap that is also required
    object:
      metadata: {annotations: null}
      spec:
        template:
          spec:
            containers: [{name: a, envFrom: [{configMapRef: {name: flags, optional: true}}]}]
            initContainers: [{name: b, envFrom: [{configMapRef: {name: flags}}]}]
    lookups: [*settings]
    expect: &only-settings
      - patch:
          metadata: {annotations: {eventrules.io/config-hashes: '{"settings":"h70b4364d291dfe8103ecdb5cdd85907"}'}}
  - name: does not take an optional ConfigMap without the label for absent
    object: {metadata: {annotations: null}, spec: *optional}
    lookups: &opted-out [*settings, {<<: *flags, metadata: {name: flags}}]
    expect: *only-settings
  - name: only marks an optional ConfigMap that loses the label
    object: {spec: *optional}
    lookups: *opted-out
    expect:
      - patch:
          metadata: &unlabelled
            annotations:
              eventrules.io/config-hashes: >-
                {"flags":"unlabelled:h70b4364d291dfe8103ecdb5cdd85907","settings":"h70b4364d291dfe8103ecdb5cdd85907"}
          spec: {template: {metadata: null}}
  - name: restarts nothing when that one is deleted
    object: {metadata: *unlabelled, spec: *optional}
    lookups: [*settings]
    expect: nothing
  - name: restarts nothing when it gets the label back
    object: {metadata: *unlabelled, spec: *optional}
    lookups: *unchanged
    expect:
      - patch: {metadata: {annotations: *record}, spec: {template: {metadata: null}}}
  - name: restarts when it gets the label back with other data
    rule: configmap-restart
    object: {metadata: *unlabelled, spec: *optional}
    lookups: [*settings, {<<: *flags, data: {mode: new}}]
    expect:
      - patch: {spec: {template: {metadata: {annotations: {eventrules.io/restarted-for: flags@6}}}}}
  - name: neither waits nor restarts for a ConfigMap without the label
    lookups: [{<<: *flags, metadata: {name: flags}, data: {mode: new}}, *new-settings]
    expect: *restarted
  - name: ignores a workload without the label
    object: {metadata: {labels: null}}
    expect: nothing
  - name: warns of another spelling of true
    object: {metadata: {labels: {eventrules.io/restart: "yes"}}}
    expect:
      - refused: set the label eventrules.io/restart to true
  - name: warns of a workload with nothing to follow
    object: {metadata: {annotations: null}}
    lookups: [{<<: *flags, metadata: {name: flags, labels: {eventrules.io/restart: "ture"}}}]
    expect:
      - event: {type: Warning, message: it uses no ConfigMap with the label eventrules.io/restart=true}
  - name: writes nothing to a workload that an operator owns
    object:
      metadata:
        annotations: null
        ownerReferences: &owners [{apiVersion: example.com/v1, kind: Shop, name: web, controller: true}]
    expect:
      - refused: the Shop web owns it
  - name: restarts it if that kind of owner is allowed
    params: {allowOwners: Shop}
    object: {metadata: {ownerReferences: *owners}}
    expect: *restarted
---
defaults:
  params: {secrets: true}
  object:
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: web
      uid: "1"
      labels: &restart {eventrules.io/restart: "true"}
      annotations: &record
        eventrules.io/config-hashes: '{"secret/db/h39743e8":"h5034225f7f34ae497fcb4672cf9a0d2"}'
    spec: {template: {spec: {volumes: [{name: a, secret: {secretName: db}}]}}}
  lookups:
    - &key
      apiVersion: v1
      kind: Secret
      metadata: {name: restart-key, namespace: eventrules}
      stringData: {key: 0123456789abcdef0123456789abcdef}
    - &db
      apiVersion: v1
      kind: Secret
      metadata: {name: db, resourceVersion: "8", labels: *restart}
      stringData: {password: new}
cases:
  - name: restarts a workload whose Secret has changed
    expect: &restarted
      - patch:
          spec: {template: {metadata: {annotations: {eventrules.io/restarted-for: secret/db@8}}}}
  - name: follows a Secret in a projected volume
    object:
      spec: {template: {spec: {volumes: [{name: a, projected: {sources: [{secret: {name: db}}]}}]}}}
    expect: *restarted
  - name: follows a Secret in envFrom
    object:
      spec: {template: {spec: {volumes: null, initContainers: [{name: a, envFrom: [{secretRef: {name: db}}]}]}}}
    expect: *restarted
  - name: follows a Secret in env
    object:
      spec:
        template:
          spec:
            volumes: null
            containers: [{name: a, env: [{name: A, valueFrom: {secretKeyRef: {name: db, key: password}}}]}]
    expect: *restarted
  - name: only records a Secret that it first sees
    object: {metadata: {annotations: null}}
    lookups: [*key, &old {<<: *db, stringData: {password: old}}]
    expect:
      - patch: {metadata: {annotations: *record}, spec: {template: {metadata: null}}}
  - name: restarts nothing for a Secret's labels and annotations, or a ConfigMap of its name
    lookups:
      - *key
      - <<: *old
        metadata: {name: db, resourceVersion: "9", labels: {<<: *restart, a: b}, annotations: {a: b}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: db, labels: *restart}, data: {a: b}}
    expect: nothing
  - name: waits for a deleted Secret that the pods need
    lookups: [*key]
    expect: nothing
  - name: restarts for an optional Secret that is deleted
    object: {spec: {template: {spec: {volumes: [{name: a, secret: {secretName: db, optional: true}}]}}}}
    lookups: [*key]
    expect:
      - patch:
          spec: {template: {metadata: {annotations: {eventrules.io/restarted-for: secret/db@absent-1}}}}
  - name: only records under a new key
    lookups: [*old, {<<: *key, stringData: {key: fedcba9876543210fedcba9876543210}}]
    expect:
      - {rule: configmap-restart-record, patch: {spec: {template: {metadata: null}}}}
  - name: warns and records nothing without the key
    object: {metadata: {annotations: null}}
    lookups: [*db]
    expect: &warned
      - event:
          type: Warning
          message: >-
            to follow its Secrets, the Secret eventrules/restart-key needs the entry `key`, with 32
            random characters or more
  - name: takes no short key
    object: {metadata: {annotations: null}}
    lookups: [*db, {<<: *key, stringData: {key: hunter2}}]
    expect: *warned
  - name: follows ConfigMaps without the key
    object:
      metadata: {annotations: {eventrules.io/config-hashes: '{"settings":"h0"}'}}
      spec:
        template: {spec: {containers: [{name: a, envFrom: [{configMapRef: {name: settings}}]}]}}
    lookups: [*db, {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, labels: *restart}}]
    expect:
      - event: {type: Warning}
      - patch:
          spec: {template: {metadata: {annotations: {eventrules.io/restarted-for: settings@unsaved}}}}
  - name: only forgets the Secrets once they are turned off
    params: {secrets: false}
    expect:
      - patch:
          metadata: {annotations: {eventrules.io/config-hashes: "{}"}}
          spec: {template: {metadata: null}}
