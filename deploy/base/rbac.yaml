# eventrules rbac livy-tolerations.yaml --service-account eventrules:eventrules --leader-elect
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: eventrules:eventrules:eventrules
  namespace: eventrules
rules:
  - apiGroups:
      - coordination.k8s.io
    resources:
      - leases
    verbs:
      - create
  - apiGroups:
      - coordination.k8s.io
    resources:
      - leases
    resourceNames:
      - eventrules
    verbs:
      - get
      - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: eventrules:eventrules:eventrules
  namespace: eventrules
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: eventrules:eventrules:eventrules
subjects:
  - kind: ServiceAccount
    name: eventrules
    namespace: eventrules
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: eventrules:eventrules:eventrules
  namespace: livy
rules:
  - apiGroups:
      - ""
    resources:
      - events
    verbs:
      - create
  - apiGroups:
      - ""
    resources:
      - pods
    verbs:
      - get
      - list
      - patch
      - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: eventrules:eventrules:eventrules
  namespace: livy
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: eventrules:eventrules:eventrules
subjects:
  - kind: ServiceAccount
    name: eventrules
    namespace: eventrules
