apiVersion: v1
kind: ServiceAccount
metadata:
  name: eventrules
  namespace: eventrules
