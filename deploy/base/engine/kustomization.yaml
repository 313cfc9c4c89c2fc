# The engine without rules or roles, for an overlay that brings its own.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - service-account.yaml
  - deployment.yaml
