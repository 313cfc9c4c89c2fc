apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: eventrules
  namespace: eventrules
  labels:
    app.kubernetes.io/name: eventrules
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: eventrules
