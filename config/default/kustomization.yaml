apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
# In this order, so that a policy exists before the permission that it confines.
resources: [namespace.yaml, ../crd, ../policy, ../rbac, ../manager]
sortOptions: {order: fifo}
labels:
- pairs: {app.kubernetes.io/name: planwatch}
