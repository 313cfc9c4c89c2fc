# Restarts a Deployment, StatefulSet or DaemonSet when its ConfigMaps change, or if asked its Secrets.
# Only their data counts, also if it changed while the engine was down. Changes less than 10 s apart
# make one rollout. None starts while a followed one that the pods need is deleted and not yet made
# again. An optional one that is deleted or created counts as a change.
#
# The workload's annotation eventrules.io/config-hashes records the data. The first data is only
# recorded, so neither opting in, starting the engine nor turning on `secrets` restarts anything.
# Nor does kubectl rollout undo: the label eventrules.io/config-checksum exposes the old record that
# it brings back, and the data is recorded afresh.
#
# Opt in: label the workload, and each ConfigMap or Secret, eventrules.io/restart=true. A workload
#   that never had one gets a Warning. So does one that an operator owns, which is left alone.
# Needs: for `secrets`, a random key of 32 characters or more, which keeps anyone from guessing a
#   weak password from its hash. A new key restarts nothing.
#     kubectl create secret generic restart-key -n eventrules --from-literal key=$(openssl rand -hex 32)
# Cannot: see a change that comes with the label or with a new key, or while kubectl replace strips
#   the record. It cannot tell that pods have the new data already: a release that also changes the
#   pod template rolls out twice, and a label that comes back brings the rollout that was missed.
# Trust: whoever can edit the ConfigMap or Secret can restart the labelled workloads that use it,
#   all of which are in its namespace. With `secrets`, the engine reads all Secrets there. Whoever
#   reads a workload sees when its Secrets changed, and with the key could test guesses of the data.
params:
  optIn: "true" # The value of the label eventrules.io/restart.
  namespaces: [] # Names or patterns. Empty: all.
  debounce: 10s # Longer than the pauses in a release.
  secrets: false # Also follow Secrets.
  keySecret: {namespace: eventrules, name: restart-key} # For `secrets`: the Secret with the key.
  allowOwners: [] # Kinds of owner that leave a restart in place, such as Prometheus.
  dryRun: false # Only report.
---
name: configmap-restart
dryRun: "{{ params.dryRun }}"
watch:
  resource: [deployments.apps, statefulsets.apps, daemonsets.apps]
  namespaces: "{{ params.namespaces }}"
  events: [SYNC]
  resync: 10m # Notices a ConfigMap that was made again without the label.
filter:
  labels: >- # Other spellings of true fail the first check.
    eventrules.io/restart in
    ({{ if(params.optIn == 'true', 'true,True,TRUE,yes,on,enabled,1', params.optIn) }})
  when: isMisspelt || owner || lacksKey || followsNothing || isDue
debounce: "{{ params.debounce }}"
context:
  isMisspelt: {value: '{{ object.metadata.labels."eventrules.io/restart" != params.optIn }}'}
  owner: # Some operators do not call themselves its controller.
    value: >-
      {{ object.metadata.ownerReferences[?(controller || contains(apiVersion, '.'))
                                         && !contains($.params.allowOwners, kind)] | [0] }}
  configMapRefs:
    value: >-
      {{ object.spec.template.spec.[
           volumes[].configMap,
           volumes[].projected.sources[].configMap,
           [initContainers, containers][].envFrom[].configMapRef,
           [initContainers, containers][].env[].valueFrom.configMapKeyRef
         ][] | [?name] }}
  secretRefs:
    value: >-
      {{ object.spec.template.spec.[
           volumes[].secret.{name: secretName, optional: optional},
           volumes[].projected.sources[].secret,
           [initContainers, containers][].envFrom[].secretRef,
           [initContainers, containers][].env[].valueFrom.secretKeyRef
         ][] | [?name] }}
  configMaps:
    list: {resource: configmaps, labels: "eventrules.io/restart={{ params.optIn }}"}
    watch: true
  secrets: >-
    {{ if(params.secrets,
          {list: {resource: 'secrets', labels: {"eventrules.io/restart": params.optIn}}, watch: `true`},
          {value: `[]`}) }}
  allConfigMaps: {list: {resource: configmaps}}
  allSecrets: "{{ if(params.secrets, {list: {resource: 'secrets'}}, {value: `[]`}) }}"
  keySecret: >-
    {{ if(params.secrets, {get: merge({resource: 'secrets'}, params.keySecret), watch: `true`},
          {value: `{}`}) }}
  key: # Each workload's own, so that nobody can have a guess hashed in another namespace.
    value: >-
      {{ if(length(keySecret.data.key || '') >= `44`,
            hash([keySecret.data.key, object.metadata.uid])) }}
  references: # A Secret's id depends on the key, so that after a new key it is only recorded.
    value: >-
      {{ concat(
           configMapRefs[].{
             id: name, name: name, optional: optional,
             found: lookup(group_by($.configMaps, &metadata.name), name)[].{
               hash: hash([data, binaryData]), version: metadata.resourceVersion} | [0]},
           secretRefs[?$.key].{
             id: concat('secret/', name, '/', truncate(hash($.key), `8`)),
             name: name, optional: optional, isSecret: `true`,
             found: lookup(group_by($.secrets, &metadata.name), name)[].{
               hash: hash([$.key, metadata.name, data]), version: metadata.resourceVersion} | [0]}) }}
  saved: {value: '{{ object.metadata.annotations."eventrules.io/config-hashes" }}'}
  checksum: {value: '{{ object.metadata.labels."eventrules.io/config-checksum" }}'}
  isCurrent: {value: "{{ !checksum || checksum == hash([object.metadata.uid, saved]) }}"}
  recorded: {value: "{{ parse_json(isCurrent && saved || '{}') }}"}
  deleted: # A hash starts with h. The record may also read absent, or unlabelled:HASH.
    value: >-
      {{ references[?!found && starts_with(lookup($.recorded, id) || '', 'h')
                    && !contains(if(isSecret, $.allSecrets, $.allConfigMaps)[].metadata.name, name)] }}
  edited:
    value: >-
      {{ references[?found && lookup($.recorded, id)
                    && found.hash != trim_prefix(lookup($.recorded, id), 'unlabelled:')] }}
  changed: {value: "{{ sort_by(unique_by(concat(edited, deleted), &id), &name) }}"}
  isDue: {value: "{{ changed && !(deleted[?!optional]) }}"}
  lacksKey: {value: "{{ params.secrets && secretRefs && !key }}"}
  followsNothing: {value: "{{ !lacksKey && !recorded && !(references[?found]) }}"}
  hashes:
    value: >-
      {{ merge(pick(recorded, references[].id),
               object_from_lists(changed[].id, changed[].not_null(found.hash, 'absent'))) }}
checks:
  - that: "!isMisspelt"
    message: to opt in, set the label eventrules.io/restart to {{ params.optIn }}
  - that: "!owner"
    message: >-
      the {{ owner.kind }} {{ owner.name }} owns it, and may undo a restart: if it does not, add that
      kind to allowOwners
triggers:
  - when: lacksKey
    event:
      type: Warning
      reason: NotFollowed
      message: >-
        to follow its Secrets, the Secret {{ params.keySecret.namespace }}/{{ params.keySecret.name }}
        needs the entry `key`, with 32 random characters or more
  - when: followsNothing
    event:
      type: Warning
      reason: NotFollowed
      message: >-
        it uses no {{ if(params.secrets, 'ConfigMap or Secret', 'ConfigMap') }} with the label
        eventrules.io/restart={{ params.optIn }}
  - when: isDue
    patch:
      metadata:
        annotations: {eventrules.io/config-hashes: "{{ to_json(hashes) }}"}
        labels: {eventrules.io/config-checksum: "{{ hash([object.metadata.uid, to_json(hashes)]) }}"}
      spec:
        template:
          metadata:
            annotations:
              # Not the time, so that a retry makes no second rollout.
              eventrules.io/restarted-for: >-
                {{ join(',', changed[].concat(if(isSecret, 'secret/', ''), name, '@',
                     if(found, found.version || 'unsaved',
                        concat('absent-', to_string($.object.metadata.generation || `1`))))) }}
---
# Records the first data without delay, and forgets it only when the workload stops using it.
name: configmap-restart-record
dryRun: "{{ params.dryRun }}"
watch:
  resource: [deployments.apps, statefulsets.apps, daemonsets.apps]
  namespaces: "{{ params.namespaces }}"
  events: [SYNC]
  resync: 10m # As above.
filter:
  labels: eventrules.io/restart={{ params.optIn }}
  when: ["!owner", hashes != recorded]
context: # From `owner` to `recorded`, as above.
  owner:
    value: >-
      {{ object.metadata.ownerReferences[?(controller || contains(apiVersion, '.'))
                                         && !contains($.params.allowOwners, kind)] | [0] }}
  configMapRefs:
    value: >-
      {{ object.spec.template.spec.[
           volumes[].configMap,
           volumes[].projected.sources[].configMap,
           [initContainers, containers][].envFrom[].configMapRef,
           [initContainers, containers][].env[].valueFrom.configMapKeyRef
         ][] | [?name] }}
  secretRefs:
    value: >-
      {{ object.spec.template.spec.[
           volumes[].secret.{name: secretName, optional: optional},
           volumes[].projected.sources[].secret,
           [initContainers, containers][].envFrom[].secretRef,
           [initContainers, containers][].env[].valueFrom.secretKeyRef
         ][] | [?name] }}
  configMaps:
    list: {resource: configmaps, labels: "eventrules.io/restart={{ params.optIn }}"}
    watch: true
  secrets: >-
    {{ if(params.secrets,
          {list: {resource: 'secrets', labels: {"eventrules.io/restart": params.optIn}}, watch: `true`},
          {value: `[]`}) }}
  allConfigMaps: {list: {resource: configmaps}}
  allSecrets: "{{ if(params.secrets, {list: {resource: 'secrets'}}, {value: `[]`}) }}"
  keySecret: >-
    {{ if(params.secrets, {get: merge({resource: 'secrets'}, params.keySecret), watch: `true`},
          {value: `{}`}) }}
  key:
    value: >-
      {{ if(length(keySecret.data.key || '') >= `44`,
            hash([keySecret.data.key, object.metadata.uid])) }}
  references:
    value: >-
      {{ concat(
           configMapRefs[].{
             id: name, name: name, optional: optional,
             found: lookup(group_by($.configMaps, &metadata.name), name)[].{
               hash: hash([data, binaryData]), version: metadata.resourceVersion} | [0]},
           secretRefs[?$.key].{
             id: concat('secret/', name, '/', truncate(hash($.key), `8`)),
             name: name, optional: optional, isSecret: `true`,
             found: lookup(group_by($.secrets, &metadata.name), name)[].{
               hash: hash([$.key, metadata.name, data]), version: metadata.resourceVersion} | [0]}) }}
  saved: {value: '{{ object.metadata.annotations."eventrules.io/config-hashes" }}'}
  checksum: {value: '{{ object.metadata.labels."eventrules.io/config-checksum" }}'}
  isCurrent: {value: "{{ !checksum || checksum == hash([object.metadata.uid, saved]) }}"}
  recorded: {value: "{{ parse_json(isCurrent && saved || '{}') }}"}
  required: {value: "{{ references[?!optional].id }}"}
  states: # An optional one that lost the label is marked, so that its deletion restarts nothing.
    value: >-
      {{ references[].merge(@, {was: lookup($.recorded, id)})
         | [].{id: id, state:
             if(found, trim_prefix(was, 'unlabelled:') || found.hash,
             if(contains($.required, id), was,
             if(contains(if(isSecret, $.allSecrets, $.allConfigMaps)[].metadata.name, name),
                concat('unlabelled:', trim_prefix(was, 'unlabelled:')),
                was || 'absent')))}
         | [?state] }}
  hashes: {value: "{{ object_from_lists(states[].id, states[].state) }}"}
triggers:
  - patch:
      metadata:
        annotations: {eventrules.io/config-hashes: "{{ to_json(hashes) }}"}
        labels: {eventrules.io/config-checksum: "{{ hash([object.metadata.uid, to_json(hashes)]) }}"}
