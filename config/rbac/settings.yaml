# SUC's settings, etcd's snapshots, and the values of packaged charts, which can hold passwords. Without this role, the
# checks that need them are notChecked.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: planwatch-settings
rules:
# The names in SUC's own manifest and in Rancher's chart.
- {apiGroups: [""], resources: [configmaps], resourceNames: [default-controller-env, system-upgrade-controller-config], verbs: [get]}
- {apiGroups: [k3s.cattle.io], resources: [etcdsnapshotfiles], verbs: [list]}
- {apiGroups: [helm.cattle.io], resources: [helmchartconfigs], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: planwatch-settings
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: planwatch-settings}
subjects:
- {kind: ServiceAccount, name: planwatch, namespace: planwatch}
