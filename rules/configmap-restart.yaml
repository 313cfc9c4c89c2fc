# Restarts a Deployment, StatefulSet or DaemonSet when the data of its ConfigMaps changes, also if
# that happened while the engine was down. Changes less than 10 s apart make one rollout. None
# starts while a ConfigMap that the pods need is deleted and not yet made again.
#
# The workload's annotation eventrules.io/config-hashes records the data. A ConfigMap's first data
# is only recorded, so neither opting in nor starting the engine restarts anything.
#
# Opt in: label both the ConfigMap and the workload eventrules.io/restart=true.
# Change: the debounce, if your releases pause for longer.
# Cannot: see a change before the first record, which takes 10 s, or one that comes while kubectl
#   replace strips the record. It cannot tell that pods have the new data already: a release that
#   also changes the pod template, or kubectl rollout undo to before a change, rolls out twice.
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
    - hashes != recorded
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
  labelled:
    list: {resource: configmaps, labels: eventrules.io/restart=true}
    watch: true
  unlabelled:
    list: {resource: configmaps, labels: eventrules.io/restart!=true}
  used:
    value: >-
      {{ labelled[?contains($.references[].name, metadata.name)].{
           name: metadata.name,
           hash: hash([data, binaryData]),
           version: concat(metadata.name, '@', metadata.resourceVersion || 'unsaved')
         } }}
  recorded:
    value: '{{ parse_json(object.metadata.annotations."eventrules.io/config-hashes") || `{}` }}'
  hashes: # A deleted ConfigMap keeps its record, to compare with when it is made again.
    value: >-
      {{ merge(pick(recorded, references[].name), object_from_lists(used[].name, used[].hash)) }}
  absent:
    value: "{{ difference(intersection(references[?!optional].name, keys(recorded)), used[].name) }}"
  changed:
    value: "{{ used[?hash != (lookup($.recorded, name) || hash)].version }}"
triggers:
  - when: "!changed"
    patch:
      metadata: &record
        annotations: {eventrules.io/config-hashes: "{{ to_json(hashes) }}"}
  - when: changed
    patch:
      metadata: *record
      spec:
        template:
          metadata:
            annotations:
              # Not the time, so that a retry makes no second rollout.
              eventrules.io/restarted-for: "{{ join(',', changed) }}"
