# Writes the conditions with no admission policy. Whoever holds planwatch's token can then choose what SUC runs.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../default]
components: [../../components/no-policies]
sortOptions: {order: fifo}
patches:
# Without this rule the controller keeps the permission.
- target: {kind: ClusterRole, name: planwatch-status}
  patch: |-
    - {op: test, path: /rules/2/verbs, value: [delete, give-up]}
    - {op: remove, path: /rules/2}
