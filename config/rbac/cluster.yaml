# The objects outside any namespace that decide where an upgrade pod can run.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: planwatch-cluster
rules:
- {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
- {apiGroups: [""], resources: [namespaces], verbs: [list, watch]}
- {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: planwatch-cluster
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: planwatch-cluster}
subjects:
- {kind: ServiceAccount, name: planwatch, namespace: planwatch}
