apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: eventrules:default:features
  namespace: apply
rules:
  - apiGroups:
      - ""
    resources:
      - configmaps
    verbs:
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - ""
    resources:
      - events
    verbs:
      - create
  - apiGroups:
      - ""
    resources:
      - serviceaccounts
    verbs:
      - create
      - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: eventrules:default:features
  namespace: apply
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: eventrules:default:features
subjects:
  - kind: ServiceAccount
    name: features
    namespace: default
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: eventrules:default:features
  namespace: every-message
rules:
  - apiGroups:
      - ""
    resources:
      - configmaps
    verbs:
      - get
      - list
      - patch
      - watch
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
  name: eventrules:default:features
  namespace: every-message
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: eventrules:default:features
subjects:
  - kind: ServiceAccount
    name: features
    namespace: default
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: eventrules:default:features
  namespace: lists
rules:
  - apiGroups:
      - ""
    resources:
      - events
    verbs:
      - create
  - apiGroups:
      - sparkoperator.k8s.io
    resources:
      - sparkapplications
    verbs:
      - get
      - list
      - patch
      - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: eventrules:default:features
  namespace: lists
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: eventrules:default:features
subjects:
  - kind: ServiceAccount
    name: features
    namespace: default
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: eventrules:default:features
  namespace: no-label
rules:
  - apiGroups:
      - ""
    resources:
      - configmaps
    verbs:
      - get
      - list
      - watch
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
      - list
  - apiGroups:
      - ""
    resources:
      - secrets
    verbs:
      - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: eventrules:default:features
  namespace: no-label
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: eventrules:default:features
subjects:
  - kind: ServiceAccount
    name: features
    namespace: default
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: eventrules:default:features
  namespace: once-per
rules:
  - apiGroups:
      - ""
    resources:
      - configmaps
    verbs:
      - get
      - list
      - patch
      - watch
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
      - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: eventrules:default:features
  namespace: once-per
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: eventrules:default:features
subjects:
  - kind: ServiceAccount
    name: features
    namespace: default
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: eventrules:default:features
  namespace: only-report
rules:
  - apiGroups:
      - ""
    resources:
      - configmaps
    verbs:
      - list
      - watch
  - apiGroups:
      - ""
    resources:
      - serviceaccounts
    resourceNames:
      - never
    verbs:
      - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: eventrules:default:features
  namespace: only-report
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: eventrules:default:features
subjects:
  - kind: ServiceAccount
    name: features
    namespace: default
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: eventrules:default:features
  namespace: refuse
rules:
  - apiGroups:
      - ""
    resources:
      - configmaps
    verbs:
      - get
      - list
      - patch
      - watch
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
  name: eventrules:default:features
  namespace: refuse
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: eventrules:default:features
subjects:
  - kind: ServiceAccount
    name: features
    namespace: default
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: eventrules:default:features
  namespace: remove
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
      - delete
      - get
      - list
      - patch
      - watch
  - apiGroups:
      - ""
    resources:
      - pods/eviction
    verbs:
      - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: eventrules:default:features
  namespace: remove
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: eventrules:default:features
subjects:
  - kind: ServiceAccount
    name: features
    namespace: default
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: eventrules:default:features
  namespace: resync
rules:
  - apiGroups:
      - ""
    resources:
      - configmaps
    verbs:
      - get
      - list
      - watch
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
      - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: eventrules:default:features
  namespace: resync
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: eventrules:default:features
subjects:
  - kind: ServiceAccount
    name: features
    namespace: default
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: eventrules:default:features
  namespace: skip-first
rules:
  - apiGroups:
      - ""
    resources:
      - configmaps
    verbs:
      - get
      - list
      - patch
      - watch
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
  name: eventrules:default:features
  namespace: skip-first
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: eventrules:default:features
subjects:
  - kind: ServiceAccount
    name: features
    namespace: default
