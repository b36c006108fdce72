# Serves the Plans of system-upgrade alone. The Plan CRD belongs to the whole cluster, so it is left alone.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../default, rbac.yaml, bindings.yaml]
components: [../../components/no-columns]
sortOptions: {order: fifo}
labels:
- pairs: {app.kubernetes.io/name: planwatch}
patches:
# They stay, empty, so that `kubectl apply` removes the permissions of an earlier install for all namespaces.
- target: {kind: ClusterRoleBinding, name: planwatch-plans|planwatch-status}
  patch: |-
    - {op: replace, path: /subjects, value: []}
- target: {kind: ClusterRole, name: planwatch-cluster}
  patch: |-
    - {op: test, path: /rules/1/resources, value: [namespaces]}
    - {op: add, path: /rules/1/resourceNames, value: [system-upgrade]}
- target: {kind: ClusterRole, name: planwatch-plans}
  patch: |-
    - {op: add, path: /rules/-, value: {apiGroups: [""], resources: [pods], verbs: [list, watch]}}
- target: {kind: Deployment}
  patch: |-
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: --namespace=system-upgrade}
