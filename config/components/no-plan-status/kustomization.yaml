# Removes the permission to write to a Plan. PlanReports, Events and metrics go on.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
# The role stays, empty, so that `kubectl apply` removes the permission from an earlier install.
- target: {kind: ClusterRole, name: planwatch-status}
  patch: |-
    - {op: replace, path: /rules, value: []}
- target: {kind: ".*RoleBinding|ValidatingAdmissionPolicy.*", name: "planwatch-status"}
  patch: "{$patch: delete, kind: Any, metadata: {name: any}}"
- target: {kind: Deployment}
  patch: |-
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: --plan-status=false}
