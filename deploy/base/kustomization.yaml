# The engine with the Livy recipe. Create the namespace livy first. It is not listed here, since
# `kubectl delete --kustomize` would then delete it, with all of Livy's pods.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
# There is no `namespace:` here, since it would also move the Role out of the rule's namespace.
resources:
  - engine
  - rbac.yaml
configMapGenerator:
  - name: eventrules
    namespace: eventrules
    files:
      - livy-tolerations.yaml
    options:
      disableNameSuffixHash: true # The engine reloads its rules, so no rollout is needed.
