# A pod's spec may hold secrets in plain env values. Without this role, the checks that need pods are notChecked.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: planwatch-pods
rules:
- {apiGroups: [""], resources: [pods], verbs: [list, watch]}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: planwatch-pods
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: planwatch-pods}
subjects:
- {kind: ServiceAccount, name: planwatch, namespace: planwatch}
