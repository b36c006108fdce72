# What a drain's rehearsal reads beside pods and budgets. Without this role, what rests on these is notChecked.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: planwatch-rehearsal
rules:
- {apiGroups: [""], resources: [persistentvolumeclaims, persistentvolumes, services], verbs: [list]}
- {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [list]}
- {apiGroups: [apps], resources: [daemonsets, deployments, statefulsets], verbs: [list]}
- {apiGroups: [longhorn.io], resources: [replicas, settings, volumes], verbs: [list]}
- {apiGroups: [postgresql.cnpg.io], resources: [clusters], verbs: [list]}
- {apiGroups: [kubevirt.io], resources: [virtualmachineinstances], verbs: [list]}
- {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: planwatch-rehearsal
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: planwatch-rehearsal}
subjects:
- {kind: ServiceAccount, name: planwatch, namespace: planwatch}
