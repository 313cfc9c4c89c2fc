# Two pods to preview the Livy recipe on. Only the first is Livy's.
apiVersion: v1
kind: Pod
metadata: {name: livy-session-7-driver, namespace: livy}
spec:
  containers: [{name: spark, image: spark}]
  tolerations: [{key: spot, operator: Exists}]
---
apiVersion: v1
kind: Pod
metadata: {name: notebook, namespace: livy}
spec:
  containers: [{name: notebook, image: notebook}]
