# Kubernetes below 1.30 has no admission policies. The CRD right goes, and plans/status is unconfined.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../default]
components: [../../components/no-columns]
sortOptions: {order: fifo}
patches:
- target: {kind: "ValidatingAdmissionPolicy.*", name: ".*"}
  patch: "{$patch: delete, kind: Any, metadata: {name: any}}"
