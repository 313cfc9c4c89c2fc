apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: eventrules:default:secret-copy
rules:
  - apiGroups:
      - ""
    resources:
      - namespaces
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - ""
    resources:
      - secrets
    verbs:
      - create
      - get
      - list
      - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: eventrules:default:secret-copy
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: eventrules:default:secret-copy
subjects:
  - kind: ServiceAccount
    name: secret-copy
    namespace: default
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: eventrules:default:secret-copy
  namespace: default
rules:
  - apiGroups:
      - ""
    resources:
      - events
    verbs:
      - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: eventrules:default:secret-copy
  namespace: default
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: eventrules:default:secret-copy
subjects:
  - kind: ServiceAccount
    name: secret-copy
    namespace: default
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: eventrules:default:secret-copy
  namespace: shared-secrets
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
      - secrets
    verbs:
      - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: eventrules:default:secret-copy
  namespace: shared-secrets
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: eventrules:default:secret-copy
subjects:
  - kind: ServiceAccount
    name: secret-copy
    namespace: default
