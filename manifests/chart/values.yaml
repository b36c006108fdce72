image:
  # No image is published: build one with `make image`.
  repository: planwatch
  # By default, the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets in the release's namespace.
  pullSecrets: []

# Serve the Plans of this namespace alone. Empty means all.
watchNamespace: ""
# Write the two conditions to each Plan. Off, it has no permission to write to a Plan or its CRD.
# Below Kubernetes 1.30 this also needs allowUnconfined.
planStatus: true
# Keep the columns on the Plan CRD. `auto` is on from Kubernetes 1.30, unless watchNamespace is set.
planColumns: auto
# Below Kubernetes 1.30, grant those permissions although no admission policy confines them. Whoever holds planwatch's
# token can then choose what SUC runs, which is root on every node.
allowUnconfined: false
# List pods and disruption budgets in every namespace. Off, the checks that need them are notChecked.
listPods: true
# With listPods, also list volumes, workloads, Services, webhooks and some operators' objects, to rehearse drains.
rehearsal: true
# Ask the API server what a Plan's ServiceAccount may do. Off, RightsMissing is notChecked.
accessReviews: true
# Get SUC's ConfigMap by its stock names, and list ETCDSnapshotFiles and HelmChartConfigs, whose values can hold
# passwords. Off, the checks that need them are notChecked.
readSettings: true
# The namespaces of SUC in which it may read logs, such as [system-upgrade]. The last lines of a failed step then go in
# the PlanReport, with any secret that they hold.
logNamespaces: []

# How long a temporary fault must last before it is reported.
grace: 5m
# How often to rehearse the drains of a finished Plan for its next version. 0s never does.
rehearseEvery: 1h
# Findings to turn into info, each as REASON or REASON:NAMESPACE/PLAN.
ignore: []
# Also ask registries and channels, which takes a route to them. See docs/probes.md.
probe: false
# With probe, the mirrors to ask, each as HOST=URL.
registries: []
# text or json
logFormat: text
# More arguments for `planwatch run`, such as [--request-timeout=1m], and variables, such as RUST_LOG or HTTPS_PROXY.
extraArgs: []
extraEnv: []

resources:
  requests: {cpu: 10m, memory: 64Mi}
  limits: {memory: 384Mi}
nodeSelector: {kubernetes.io/os: linux}
# Beside those for a cordon, the control plane and CriticalAddonsOnly.
extraTolerations: []
affinity: {}
topologySpreadConstraints: []
priorityClassName: ""
podLabels: {}
podAnnotations: {}
# These pass the restricted Pod Security level. Set a key to null to drop it.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
extraVolumes: []
extraVolumeMounts: []

crd:
  # Leave the PlanReport CRD at uninstall. Deleting it deletes every report and its history.
  keep: true

# Both need the Prometheus Operator. `labels` are those that your Prometheus selects by.
serviceMonitor: {enabled: false, labels: {}}
prometheusRule:
  enabled: false
  labels: {}
  # The address of your copy of docs/runbook.md, for the alerts' links.
  runbookUrl: ""
