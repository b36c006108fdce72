# For any Kubernetes version: it can write to no Plan and no CRD.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../default]
components: [../../components/no-policies, ../../components/no-plan-status]
sortOptions: {order: fifo}
