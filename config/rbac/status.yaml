# Unless the policy of the same name confines it, this right chooses what SUC runs and where.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: planwatch-status
rules:
- {apiGroups: [upgrade.cattle.io], resources: [plans/status], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: planwatch-status
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: planwatch-status}
subjects:
- {kind: ServiceAccount, name: planwatch, namespace: planwatch}
