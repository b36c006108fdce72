# For Kubernetes below 1.30, which has no admission policies. The permission to patch the Plan CRD goes with them.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
components: [../no-columns]
patches:
- target: {kind: "ValidatingAdmissionPolicy.*", name: ".*"}
  patch: "{$patch: delete, kind: Any, metadata: {name: any}}"
