# The port for webhook rules. List it under `components`, in an overlay on the engine.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - service.yaml
  - disruption-budget.yaml
patches:
  - path: deployment-patch.yaml
    target:
      kind: Deployment
      name: eventrules
