apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: eventrules:default:kueue-flavors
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
  - apiGroups:
      - kueue.x-k8s.io
    resources:
      - resourceflavors
    verbs:
      - list
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: eventrules:default:kueue-flavors
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: eventrules:default:kueue-flavors
subjects:
  - kind: ServiceAccount
    name: kueue-flavors
    namespace: default
