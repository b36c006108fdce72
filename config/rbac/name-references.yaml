# A role names its own binding, which has the role's name. This makes that follow a namePrefix or nameSuffix.
nameReference:
- kind: ClusterRole
  group: rbac.authorization.k8s.io
  fieldSpecs:
  - {kind: ClusterRole, group: rbac.authorization.k8s.io, path: rules/resourceNames}
