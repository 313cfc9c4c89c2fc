# Restarts the Deployments that use a ConfigMap when its data changes, also if that happened while
# the engine was down. Starting the engine restarts nothing.
#
# Opt in: label both the ConfigMap and the Deployment eventrules.io/restart=true.
# Change: nothing.
# Cannot: see a change that comes with the label, or that is made by deleting the ConfigMap and
#   creating it again. The first data that it sees on an object is only recorded. The record is a
#   label, which kubectl replace strips, so a replacement during downtime is missed too.
# Trust: whoever can edit the ConfigMap can restart the labelled Deployments that use it, all of
#   which are in its namespace.
name: configmap-restart
watch:
  resource: configmaps
filter:
  labels: eventrules.io/restart=true
oncePer: "[object.data, object.binaryData]"
skipFirst: true
context:
  deployments:
    list: {resource: deployments.apps, labels: eventrules.io/restart=true}
triggers:
  - forEach: >-
      deployments[?contains(spec.template.spec.[
        volumes[].configMap.name,
        volumes[].projected.sources[].configMap.name,
        [initContainers, containers][].envFrom[].configMapRef.name,
        [initContainers, containers][].env[].valueFrom.configMapKeyRef.name
      ][], $.object.metadata.name)]
    target: item
    patch:
      spec:
        template:
          metadata:
            annotations:
              # Not the time, so that a retry makes no second rollout.
              eventrules.io/restarted-for: >-
                {{ object.metadata.name }}@{{ object.metadata.resourceVersion || 'unsaved' }}
