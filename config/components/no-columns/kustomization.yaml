# Takes away the right to patch the Plan CRD.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
- target: {kind: "ClusterRole.*|ValidatingAdmissionPolicy.*", name: "planwatch-columns"}
  patch: "{$patch: delete, kind: Any, metadata: {name: any}}"
- target: {kind: Deployment}
  patch: |-
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: --plan-columns=false}
