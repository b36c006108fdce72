# A log may hold secrets, and whoever may read PlanReports then sees its last lines. So no install has this by default.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: planwatch-logs
  namespace: system-upgrade
  labels: {app.kubernetes.io/name: planwatch}
rules:
- {apiGroups: [""], resources: [pods/log], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: planwatch-logs
  namespace: system-upgrade
  labels: {app.kubernetes.io/name: planwatch}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: planwatch-logs}
subjects:
- {kind: ServiceAccount, name: planwatch, namespace: planwatch}
