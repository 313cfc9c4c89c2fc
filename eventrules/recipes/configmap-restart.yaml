# Restarts a Deployment, StatefulSet or DaemonSet when the data of its ConfigMaps changes, also if
# that happened while the engine was down. Changes less than 10 s apart make one rollout. None
# starts while a ConfigMap that the pods need is deleted and not yet made again.
#
# The workload's annotation eventrules.io/config-hashes records the data. A ConfigMap's first data
# is only recorded, so neither opting in nor starting the engine restarts anything. Nor does
# kubectl rollout undo: the label eventrules.io/config-checksum exposes the old record that it
# brings back, and the data is recorded afresh.
#
# Opt in: label both the ConfigMap and the workload eventrules.io/restart=true.
# Change: the debounce, if your releases pause for longer.
# Cannot: see a change that comes with the label, or while kubectl replace strips the record. It
#   cannot tell that pods have the new data already: a release that also changes the pod template
#   rolls out twice.
# Trust: whoever can edit the ConfigMap can restart the labelled workloads that use it, all of
#   which are in its namespace.
name: configmap-restart
watch:
  resource: [deployments.apps, statefulsets.apps, daemonsets.apps]
  events: [SYNC]
  resync: 10m # Notices a ConfigMap that was made again without the label.
filter:
  labels: eventrules.io/restart=true
  when:
    - changed
    - "!absent || !difference(absent, unlabelled[].metadata.name)"
debounce: 10s
context:
  references:
    value: >-
      {{ object.spec.template.spec.[
           volumes[].configMap,
           volumes[].projected.sources[].configMap,
           [initContainers, containers][].envFrom[].configMapRef,
           [initContainers, containers][].env[].valueFrom.configMapKeyRef
         ][] | [?name] }}
  saved: {value: '{{ object.metadata.annotations."eventrules.io/config-hashes" }}'}
  checksum: {value: '{{ object.metadata.labels."eventrules.io/config-checksum" }}'}
  isCurrent: {value: "{{ !checksum || checksum == hash([object.metadata.uid, saved]) }}"}
  recorded:
    value: "{{ pick(parse_json(isCurrent && saved || '{}'), references[].name) }}"
  labelled:
    list: {resource: configmaps, labels: eventrules.io/restart=true}
    watch: true
  unlabelled:
    list: {resource: configmaps, labels: eventrules.io/restart!=true}
  changed:
    value: >-
      {{ labelled[?lookup($.recorded, metadata.name)
                   && lookup($.recorded, metadata.name) != hash([data, binaryData])] }}
  absent:
    value: >-
      {{ difference(intersection(references[?!optional].name, keys(recorded)),
                    labelled[].metadata.name) }}
  hashes:
    value: >-
      {{ merge(recorded, object_from_lists(changed[].metadata.name,
                                           changed[].hash([data, binaryData]))) }}
triggers:
  - patch:
      metadata:
        annotations: {eventrules.io/config-hashes: "{{ to_json(hashes) }}"}
        labels: {eventrules.io/config-checksum: "{{ hash([object.metadata.uid, to_json(hashes)]) }}"}
      spec:
        template:
          metadata:
            annotations:
              # Not the time, so that a retry makes no second rollout.
              eventrules.io/restarted-for: >-
                {{ join(',', changed[].metadata.concat(name, '@', resourceVersion || 'unsaved')) }}
---
# Records a ConfigMap without delay, and forgets it only when the workload stops using it.
name: configmap-restart-record
watch:
  resource: [deployments.apps, statefulsets.apps, daemonsets.apps]
  events: [SYNC]
filter:
  labels: eventrules.io/restart=true
  when: hashes != recorded
context:
  names:
    value: >-
      {{ object.spec.template.spec.[
           volumes[].configMap,
           volumes[].projected.sources[].configMap,
           [initContainers, containers][].envFrom[].configMapRef,
           [initContainers, containers][].env[].valueFrom.configMapKeyRef
         ][].name }}
  saved: {value: '{{ object.metadata.annotations."eventrules.io/config-hashes" }}'}
  checksum: {value: '{{ object.metadata.labels."eventrules.io/config-checksum" }}'}
  isCurrent: {value: "{{ !checksum || checksum == hash([object.metadata.uid, saved]) }}"}
  recorded:
    value: "{{ parse_json(isCurrent && saved || '{}') }}"
  labelled:
    list: {resource: configmaps, labels: eventrules.io/restart=true}
    watch: true
  used:
    value: "{{ labelled[?contains($.names, metadata.name)] }}"
  hashes:
    value: >-
      {{ merge(object_from_lists(used[].metadata.name, used[].hash([data, binaryData])),
               pick(recorded, names)) }}
triggers:
  - patch:
      metadata:
        annotations: {eventrules.io/config-hashes: "{{ to_json(hashes) }}"}
        labels: {eventrules.io/config-checksum: "{{ hash([object.metadata.uid, to_json(hashes)]) }}"}
