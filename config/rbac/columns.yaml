# Unless the policy of the same name confines it, this permission is root on every node that a Plan selects.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: planwatch-columns
rules:
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames: [plans.upgrade.cattle.io]
  verbs: [get, list, watch, patch]
# Grants nothing. The policy planwatch-columns applies to whoever has this verb, whatever the ServiceAccount is called.
- {apiGroups: [planwatch.dev], resources: [policies], verbs: [confine]}
# Lets the controller delete this role's binding where that policy is not in force. `give-up` marks the rule for it.
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterrolebindings, rolebindings]
  resourceNames: [planwatch-columns]
  verbs: [delete, give-up]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: planwatch-columns
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: planwatch-columns}
subjects:
- {kind: ServiceAccount, name: planwatch, namespace: planwatch}
