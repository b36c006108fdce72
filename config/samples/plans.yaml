# Two Plans for k3s. Applying them starts an upgrade; `planwatch check -f config/samples/plans.yaml` only judges them.
apiVersion: upgrade.cattle.io/v1
kind: Plan
metadata: {name: server-plan, namespace: system-upgrade}
spec:
  version: v1.34.3+k3s1
  concurrency: 1
  cordon: true
  serviceAccountName: system-upgrade
  nodeSelector:
    matchExpressions:
    - {key: node-role.kubernetes.io/control-plane, operator: Exists}
  tolerations:
  - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
  - {key: CriticalAddonsOnly, operator: Exists}
  upgrade: {image: rancher/k3s-upgrade}
---
# It also selects every dedicated pool, and tolerates none of their taints.
apiVersion: upgrade.cattle.io/v1
kind: Plan
metadata: {name: agent-plan, namespace: system-upgrade}
spec:
  version: v1.34.3+k3s1
  concurrency: 1
  cordon: true
  serviceAccountName: system-upgrade
  nodeSelector:
    matchExpressions:
    - {key: node-role.kubernetes.io/control-plane, operator: DoesNotExist}
    - {key: node-role.kubernetes.io/etcd, operator: DoesNotExist}
  prepare: {image: rancher/k3s-upgrade, args: [prepare, server-plan]}
  upgrade: {image: rancher/k3s-upgrade}
