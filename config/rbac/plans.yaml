# What it reads and writes wherever there are Plans.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: planwatch-plans
rules:
- {apiGroups: [upgrade.cattle.io], resources: [plans], verbs: [get, list, watch]}
- {apiGroups: [batch], resources: [jobs], verbs: [list, watch]}
- {apiGroups: [apps], resources: [deployments], verbs: [list, watch]}
- {apiGroups: [""], resources: [events, serviceaccounts], verbs: [list, watch]}
- {apiGroups: [planwatch.dev], resources: [planreports], verbs: [get, list, watch, create, update, delete]}
- {apiGroups: [planwatch.dev], resources: [planreports/status], verbs: [update]}
- {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
# Grants nothing. The policy planwatch-events applies to whoever has this verb, whatever the ServiceAccount is called.
- {apiGroups: [planwatch.dev], resources: [policies], verbs: [confine]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: planwatch-plans
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: planwatch-plans}
subjects:
- {kind: ServiceAccount, name: planwatch, namespace: planwatch}
