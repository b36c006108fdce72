# Rendered from config/overlays/unconfined by `make manifests`.
apiVersion: v1
kind: Namespace
metadata:
  labels:
    app.kubernetes.io/name: planwatch
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
  name: planwatch
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/name: planwatch
  name: planwatch
  namespace: planwatch
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    app.kubernetes.io/name: planwatch
  name: planreports.planwatch.dev
spec:
  group: planwatch.dev
  names:
    kind: PlanReport
    listKind: PlanReportList
    plural: planreports
    singular: planreport
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.schedulable
      name: Schedulable
      type: string
    - jsonPath: .status.diagnosis
      name: Diagnosis
      type: string
    - jsonPath: .status.nodes.selected
      name: Selected
      type: integer
    - jsonPath: .status.nodes.upgraded
      name: Upgraded
      type: integer
    - jsonPath: .status.nodes.blocked
      name: Blocked
      type: integer
    - jsonPath: .status.held
      name: Held
      type: boolean
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: What planwatch knows of the Plan with the same name. It stays
          current while the Plan's conditions are held, and is kept for 30 days after
          the Plan is deleted.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          status:
            properties:
              deletions:
                description: The last ten times that the Plan was deleted, oldest
                  first.
                items:
                  properties:
                    deleted:
                      description: When the controller found the Plan gone, or when
                        the next one was created if that was earlier.
                      format: date-time
                      type: string
                    nodesInProgress:
                      description: The nodes whose Jobs had got as far as the cordon
                        and had not succeeded. Nothing uncordons them.
                      items:
                        type: string
                      type: array
                    recreated:
                      description: When a Plan of the same name was created. Absent
                        while there is none.
                      format: date-time
                      type: string
                    uid:
                      description: The UID of the Plan that was deleted.
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              diagnosis:
                description: The reason of RolloutHealthy, or PlanDeleted.
                type: string
              findings:
                description: The findings that are past their grace, root cause first.
                items:
                  description: A finding that is past its grace.
                  properties:
                    accepted:
                      description: The severity before --ignore made it info.
                      type: string
                    evidence:
                      description: Another component's own words.
                      type: string
                    fingerprint:
                      description: Identifies the cause, whatever its wording and
                        its nodes. Absent in entries from before planwatch had fingerprints.
                      type: string
                    fixes:
                      items:
                        description: A JSON merge patch for the Plan, or a command,
                          or both when the command applies the patch.
                        properties:
                          afterwards:
                            description: The command to run once lines have been applied
                              from a file. command already ends with it.
                            type: string
                          caution:
                            description: What else to know before applying it.
                            type: string
                          command:
                            type: string
                          description:
                            type: string
                          lines:
                            description: The lines to write into the Plan's file,
                              as YAML.
                            items:
                              type: string
                            type: array
                          losesData:
                            description: Applying it can lose data, in the way that
                              caution says.
                            type: boolean
                          patch:
                            description: A JSON merge patch for the Plan.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                    log:
                      description: The last lines of the container that it is about,
                        as first seen. They may hold secrets.
                      items:
                        type: string
                      type: array
                    message:
                      type: string
                    nodes:
                      items:
                        type: string
                      type: array
                    omittedFixes:
                      description: How many fixes were too long to store. planwatch
                        check prints them.
                      type: integer
                    omittedNodes:
                      type: integer
                    reason:
                      type: string
                    severity:
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              forecast:
                description: What will become of the nodes that are not upgraded yet.
                properties:
                  best:
                    description: With worst, the bounds, when the UIDs or the hash
                      that fix SUC's order are missing.
                    properties:
                      neverReached:
                        type: integer
                      willUpgrade:
                        type: integer
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  neverReached:
                    type: integer
                  stallsOn:
                    items:
                      type: string
                    type: array
                  willUpgrade:
                    type: integer
                  worst:
                    properties:
                      neverReached:
                        type: integer
                      willUpgrade:
                        type: integer
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              held:
                description: The Plan's conditions cannot be written, because that
                  would make SUC start a Job.
                type: boolean
              heldBecause:
                type: string
              history:
                description: Incidents, oldest first.
                items:
                  properties:
                    began:
                      description: When its grace began, if it had one.
                      format: date-time
                      type: string
                    cleared:
                      description: When its cause went away. It becomes resolved once
                        the cause has stayed away for a minute.
                      format: date-time
                      type: string
                    evidence:
                      description: Another component's own words, as first seen.
                      type: string
                    fingerprint:
                      description: Identifies the cause, whatever its wording and
                        its nodes. Absent in entries from before planwatch had fingerprints.
                      type: string
                    firstSeen:
                      description: When it was first reported.
                      format: date-time
                      type: string
                    fixes:
                      description: The fixes that were offered with the message.
                      items:
                        description: A JSON merge patch for the Plan, or a command,
                          or both when the command applies the patch.
                        properties:
                          afterwards:
                            description: The command to run once lines have been applied
                              from a file. command already ends with it.
                            type: string
                          caution:
                            description: What else to know before applying it.
                            type: string
                          command:
                            type: string
                          description:
                            type: string
                          lines:
                            description: The lines to write into the Plan's file,
                              as YAML.
                            items:
                              type: string
                            type: array
                          losesData:
                            description: Applying it can lose data, in the way that
                              caution says.
                            type: boolean
                          patch:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                    jobs:
                      description: The Jobs that failed because of it.
                      items:
                        type: string
                      type: array
                    log:
                      description: The last lines of the container that it was about.
                        They may hold secrets.
                      items:
                        type: string
                      type: array
                    message:
                      type: string
                    nodes:
                      items:
                        type: string
                      type: array
                    omittedFixes:
                      description: How many more were too long to store. planwatch
                        check prints them while the cause lasts.
                      type: integer
                    omittedJobs:
                      type: integer
                    omittedNodes:
                      type: integer
                    reason:
                      type: string
                    resolved:
                      format: date-time
                      type: string
                    severity:
                      description: The highest severity that it has had.
                      type: string
                    version:
                      description: The Plan's version when it was first seen.
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              jobs:
                items:
                  properties:
                    cause:
                      type: string
                    created:
                      format: date-time
                      type: string
                    deadline:
                      description: When Kubernetes fails a Job that is in its drain
                        step.
                      format: date-time
                      type: string
                    fingerprint:
                      description: Identifies the cause, whatever its wording.
                      type: string
                    finished:
                      format: date-time
                      type: string
                    message:
                      description: The cause in words.
                      type: string
                    name:
                      type: string
                    node:
                      type: string
                    omittedPods:
                      description: How many more there are.
                      type: integer
                    seconds:
                      description: How long a Job that has succeeded took, without
                        its wait for another Plan.
                      format: int64
                      type: integer
                    state:
                      description: Running, Stuck, Failed or Succeeded.
                      type: string
                    step:
                      description: Admission, Scheduling, Prepare, Cordon, Drain or
                        Upgrade.
                      type: string
                    uid:
                      type: string
                    waitsFor:
                      description: The pods that its drain waits for, or waited for
                        when the Job failed.
                      items:
                        description: A pod that a running drain waits for.
                        properties:
                          pod:
                            description: As NAMESPACE/NAME.
                            type: string
                          why:
                            type: string
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              memory:
                description: The controller's own state, which lets it continue after
                  a restart. Its format may change.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              message:
                description: The message of RolloutHealthy.
                type: string
              nodes:
                properties:
                  applying:
                    type: integer
                  blocked:
                    type: integer
                  selected:
                    type: integer
                  upgraded:
                    type: integer
                type: object
                x-kubernetes-preserve-unknown-fields: true
              notChecked:
                items:
                  properties:
                    check:
                      type: string
                    plan:
                      description: The Plan that it concerns, as NAMESPACE/NAME. Without
                        one it concerns them all.
                      type: string
                    why:
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              observedGeneration:
                description: The generation of the Plan that was judged.
                format: int64
                type: integer
              omitted:
                description: How many entries each capped list leaves out.
                properties:
                  deletions:
                    type: integer
                  findings:
                    type: integer
                  history:
                    type: integer
                  jobs:
                    type: integer
                  notChecked:
                    type: integer
                  stallsOn:
                    type: integer
                type: object
                x-kubernetes-preserve-unknown-fields: true
              planUid:
                description: The UID of the Plan that was judged.
                type: string
              reportsOnly:
                description: Why planwatch writes no conditions to the Plan. Absent
                  when it writes them.
                type: string
              retryCommand:
                description: The command that makes SUC apply the Plan's Jobs again.
                type: string
              rollouts:
                description: The last ten rollouts, oldest first.
                items:
                  properties:
                    aftermath:
                      description: What it did to the cluster. Only the last rollout
                        keeps this.
                      properties:
                        chartsDown:
                          description: The same for packaged charts.
                          items:
                            type: string
                          type: array
                        nodesDown:
                          description: The nodes that went down in their upgrade and
                            are not back.
                          items:
                            type: string
                          type: array
                        settled:
                          description: All was ready five minutes after the rollout's
                            end, and the pods are no longer read.
                          type: boolean
                        unreadyBefore:
                          description: The workloads that had an unready pod before
                            the rollout. They are not blamed on it.
                          items:
                            type: string
                          type: array
                        watchedFromStart:
                          description: The workloads were seen before the first node
                            was cordoned, so unreadyBefore is complete.
                          type: boolean
                        workloadsDown:
                          description: The workloads that have stayed down for five
                            minutes since the rollout touched them.
                          items:
                            type: string
                          type: array
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    drainSeconds:
                      description: The median time of a drain.
                      format: int64
                      type: integer
                    end:
                      description: When its last Job succeeded, or the Plan moved
                        on. Absent while it goes on.
                      format: date-time
                      type: string
                    from:
                      description: The versions that the nodes ran before.
                      items:
                        type: string
                      type: array
                    handoverSeconds:
                      description: The median time from one node's end to the next
                        node's Job, without postCompleteDelay.
                      format: int64
                      type: integer
                    hash:
                      description: SUC's hash of the Plan.
                      type: string
                    meanNodeSeconds:
                      description: The mean of the same, which a stall or a retry
                        raises.
                      format: int64
                      type: integer
                    nodeSeconds:
                      description: The median time of a node, from its first Job to
                        its uncordon, without its wait for another Plan.
                      format: int64
                      type: integer
                    nodes:
                      description: The slowest nodes, slowest first.
                      items:
                        properties:
                          node:
                            type: string
                          seconds:
                            format: int64
                            type: integer
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                    nodesLeft:
                      description: How many nodes it has not upgraded. If it has ended
                        with some, the Plan changed first.
                      type: integer
                    omittedOutages:
                      description: At least this many shorter outages are left out.
                      type: integer
                    outages:
                      description: The longest times in which a workload had no ready
                        pod, oldest first.
                      items:
                        description: A time in which a workload had no ready pod.
                        properties:
                          end:
                            description: Absent while it lasts.
                            format: date-time
                            type: string
                          kind:
                            type: string
                          node:
                            description: The node whose turn caused it. Absent if
                              that can have been any of several.
                            type: string
                          start:
                            format: date-time
                            type: string
                          workload:
                            description: As NAMESPACE/NAME.
                            type: string
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                    start:
                      description: When its first Job was made.
                      format: date-time
                      type: string
                    timeline:
                      description: The turns of its first 500 nodes, and those that
                        are under way. Only the last rollout keeps these.
                      items:
                        description: One node's turn in a rollout, with all of its
                          retries.
                        properties:
                          cordoned:
                            format: date-time
                            type: string
                          drained:
                            description: When its drain finished.
                            format: date-time
                            type: string
                          drains:
                            description: Whether the Plan drains it.
                            type: boolean
                          end:
                            description: When it was uncordoned, or upgraded if the
                              Plan does not cordon.
                            format: date-time
                            type: string
                          node:
                            type: string
                          released:
                            description: When its wait for another Plan ended.
                            format: date-time
                            type: string
                          start:
                            description: When its first Job was made.
                            format: date-time
                            type: string
                          upgraded:
                            description: When its Job succeeded.
                            format: date-time
                            type: string
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                    version:
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              schedulable:
                description: The status of NodesSchedulable.
                type: string
              staleConditions:
                description: Present while the Plan has conditions that planwatch
                  no longer updates. It says how to remove them.
                type: string
            type: object
            x-kubernetes-preserve-unknown-fields: true
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: planwatch
  name: planwatch-cluster
rules:
- apiGroups:
  - ""
  resources:
  - nodes
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - list
  - watch
- apiGroups:
  - scheduling.k8s.io
  resources:
  - priorityclasses
  verbs:
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/name: planwatch
  name: planwatch-cluster
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: planwatch-cluster
subjects:
- kind: ServiceAccount
  name: planwatch
  namespace: planwatch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: planwatch
  name: planwatch-plans
rules:
- apiGroups:
  - upgrade.cattle.io
  resources:
  - plans
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - list
  - watch
- apiGroups:
  - apps
  resources:
  - deployments
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - events
  - serviceaccounts
  verbs:
  - list
  - watch
- apiGroups:
  - planwatch.dev
  resources:
  - planreports
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - delete
- apiGroups:
  - planwatch.dev
  resources:
  - planreports/status
  verbs:
  - update
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
- apiGroups:
  - planwatch.dev
  resources:
  - policies
  verbs:
  - confine
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/name: planwatch
  name: planwatch-plans
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: planwatch-plans
subjects:
- kind: ServiceAccount
  name: planwatch
  namespace: planwatch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: planwatch
  name: planwatch-status
rules:
- apiGroups:
  - upgrade.cattle.io
  resources:
  - plans/status
  verbs:
  - patch
- apiGroups:
  - planwatch.dev
  resources:
  - policies
  verbs:
  - confine
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/name: planwatch
  name: planwatch-status
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: planwatch-status
subjects:
- kind: ServiceAccount
  name: planwatch
  namespace: planwatch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: planwatch
  name: planwatch-columns
rules: []
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: planwatch
  name: planwatch-pods
rules:
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - list
  - watch
- apiGroups:
  - policy
  resources:
  - poddisruptionbudgets
  verbs:
  - list
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/name: planwatch
  name: planwatch-pods
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: planwatch-pods
subjects:
- kind: ServiceAccount
  name: planwatch
  namespace: planwatch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: planwatch
  name: planwatch-rehearsal
rules:
- apiGroups:
  - ""
  resources:
  - persistentvolumeclaims
  - persistentvolumes
  - services
  verbs:
  - list
- apiGroups:
  - storage.k8s.io
  resources:
  - storageclasses
  verbs:
  - list
- apiGroups:
  - apps
  resources:
  - daemonsets
  - deployments
  - statefulsets
  verbs:
  - list
- apiGroups:
  - longhorn.io
  resources:
  - replicas
  - settings
  - volumes
  verbs:
  - list
- apiGroups:
  - postgresql.cnpg.io
  resources:
  - clusters
  verbs:
  - list
- apiGroups:
  - kubevirt.io
  resources:
  - virtualmachineinstances
  verbs:
  - list
- apiGroups:
  - admissionregistration.k8s.io
  resources:
  - mutatingwebhookconfigurations
  - validatingwebhookconfigurations
  verbs:
  - list
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/name: planwatch
  name: planwatch-rehearsal
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: planwatch-rehearsal
subjects:
- kind: ServiceAccount
  name: planwatch
  namespace: planwatch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: planwatch
  name: planwatch-reviews
rules:
- apiGroups:
  - authorization.k8s.io
  resources:
  - subjectaccessreviews
  verbs:
  - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/name: planwatch
  name: planwatch-reviews
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: planwatch-reviews
subjects:
- kind: ServiceAccount
  name: planwatch
  namespace: planwatch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: planwatch
  name: planwatch-settings
rules:
- apiGroups:
  - ""
  resourceNames:
  - default-controller-env
  - system-upgrade-controller-config
  resources:
  - configmaps
  verbs:
  - get
- apiGroups:
  - k3s.cattle.io
  resources:
  - etcdsnapshotfiles
  verbs:
  - list
- apiGroups:
  - helm.cattle.io
  resources:
  - helmchartconfigs
  verbs:
  - list
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/name: planwatch
  name: planwatch-settings
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: planwatch-settings
subjects:
- kind: ServiceAccount
  name: planwatch
  namespace: planwatch
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/name: planwatch
  name: planwatch
  namespace: planwatch
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: planwatch
  template:
    metadata:
      labels:
        app.kubernetes.io/name: planwatch
    spec:
      containers:
      - args:
        - run
        - --listen=:8080
        - --plan-columns=false
        env:
        - name: PLANWATCH_MEMORY_LIMIT
          valueFrom:
            resourceFieldRef:
              resource: limits.memory
        image: planwatch:0.3.0
        livenessProbe:
          httpGet:
            path: /healthz
            port: metrics
          timeoutSeconds: 5
        name: planwatch
        ports:
        - containerPort: 8080
          name: metrics
        readinessProbe:
          httpGet:
            path: /readyz
            port: metrics
          timeoutSeconds: 5
        resources:
          limits:
            memory: 384Mi
          requests:
            cpu: 10m
            memory: 64Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: planwatch
      tolerations:
      - effect: NoSchedule
        key: node.kubernetes.io/unschedulable
        operator: Exists
      - effect: NoSchedule
        key: node-role.kubernetes.io/control-plane
        operator: Exists
      - effect: NoSchedule
        key: node-role.kubernetes.io/master
        operator: Exists
      - key: CriticalAddonsOnly
        operator: Exists
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/name: planwatch
  name: planwatch
  namespace: planwatch
spec:
  ports:
  - name: metrics
    port: 8080
    targetPort: metrics
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: planwatch
