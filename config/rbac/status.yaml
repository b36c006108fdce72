# Unless the policy of the same name confines it, this permission chooses what SUC runs and where.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: planwatch-status
rules:
- {apiGroups: [upgrade.cattle.io], resources: [plans/status], verbs: [patch]}
# Grants nothing. The policy planwatch-status applies to whoever has this verb, whatever the ServiceAccount is called.
- {apiGroups: [planwatch.dev], resources: [policies], verbs: [confine]}
# Lets the controller delete this role's binding where that policy is not in force. `give-up` marks the rule for it.
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterrolebindings, rolebindings]
  resourceNames: [planwatch-status]
  verbs: [delete, give-up]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: planwatch-status
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: planwatch-status}
subjects:
- {kind: ServiceAccount, name: planwatch, namespace: planwatch}
