apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: planwatch-plans, namespace: system-upgrade}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: planwatch-plans}
subjects:
- {kind: ServiceAccount, name: planwatch, namespace: planwatch}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: planwatch-status, namespace: system-upgrade}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: planwatch-status}
subjects:
- {kind: ServiceAccount, name: planwatch, namespace: planwatch}
