# Asks what a Plan's ServiceAccount may do. A review changes nothing. Without this role, RightsMissing is notChecked.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: planwatch-reviews
rules:
- {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: planwatch-reviews
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: planwatch-reviews}
subjects:
- {kind: ServiceAccount, name: planwatch, namespace: planwatch}
