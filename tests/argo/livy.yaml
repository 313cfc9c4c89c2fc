kind: EventSource
metadata:
  name: livy-pods
spec:
  type: resource
  resource:
    sessions:
      namespace: livy
      group: ""
      version: v1
      resource: pods
      eventTypes:
        - ADD
      filter:
        prefix: livy-session-
---
apiVersion: argoproj.io/v1alpha1
kind: Gateway
metadata:
  name: livy-gateway
spec:
  type: resource
  eventSourceRef:
    name: livy-pods
  template:
    serviceAccountName: argo-events-sa
  subscribers:
    http:
      - http://livy-tolerations-sensor.argo-events.svc:9300/
---
apiVersion: argoproj.io/v1alpha1
kind: Sensor
metadata:
  name: livy-tolerations
spec:
  template:
    serviceAccountName: argo-events-sa
  subscription:
    http:
      port: 9300
  dependencies:
    - name: session
      gatewayName: livy-gateway
      eventName: sessions
  triggers:
    - template:
        name: tolerate
        k8s:
          group: ""
          version: v1
          resource: pods
          operation: patch
          patchStrategy: application/strategic-merge-patch+json
          source:
            resource:
              apiVersion: v1
              kind: Pod
              metadata:
                name: placeholder
                namespace: livy
                labels:
                  patched: "true"
              spec:
                containers: []
                tolerations:
                  - key: livy-only
                    operator: Equal
                    value: "true"
                    effect: NoSchedule
          parameters:
            - src:
                dependencyName: session
                dataTemplate: "{{ .Input.body.metadata.name }}"
              dest: metadata.name
