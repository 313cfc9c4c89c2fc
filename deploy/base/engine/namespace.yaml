apiVersion: v1
kind: Namespace
metadata:
  name: eventrules
  labels:
    pod-security.kubernetes.io/enforce: restricted
