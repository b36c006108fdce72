# Unless the policy of the same name confines it, this right is root on every node that a Plan selects.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: planwatch-columns
rules:
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames: [plans.upgrade.cattle.io]
  verbs: [get, list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: planwatch-columns
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: planwatch-columns}
subjects:
- {kind: ServiceAccount, name: planwatch, namespace: planwatch}
