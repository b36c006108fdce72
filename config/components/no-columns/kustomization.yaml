# Removes the permission to patch the Plan CRD.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
# The role stays, empty, so that `kubectl apply` removes the permission from an earlier install.
- target: {kind: ClusterRole, name: planwatch-columns}
  patch: |-
    - {op: replace, path: /rules, value: []}
- target: {kind: ".*RoleBinding|ValidatingAdmissionPolicy.*", name: "planwatch-columns"}
  patch: "{$patch: delete, kind: Any, metadata: {name: any}}"
- target: {kind: Deployment}
  patch: |-
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: --plan-columns=false}
