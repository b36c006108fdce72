# Below Kubernetes 1.30 nothing can confine a write to a Plan, so planwatch runs with reports only.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../reports-only]
sortOptions: {order: fifo}
