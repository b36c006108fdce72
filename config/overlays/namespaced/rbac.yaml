# Kubernetes keeps the Events of Nodes in `default`.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: planwatch-node-events, namespace: default}
rules:
- {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
# Grants nothing. The policy planwatch-events applies to whoever has this verb, whatever the ServiceAccount is called.
- {apiGroups: [planwatch.dev], resources: [policies], verbs: [confine]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: planwatch-node-events, namespace: default}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: planwatch-node-events}
subjects:
- {kind: ServiceAccount, name: planwatch, namespace: planwatch}
