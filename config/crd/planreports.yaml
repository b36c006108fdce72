# Generated from the Rust type of a PlanReport's status by `make manifests`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: planreports.planwatch.dev
  annotations:
    kustomize.toolkit.fluxcd.io/prune: disabled
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  group: planwatch.dev
  names:
    kind: PlanReport
    listKind: PlanReportList
    plural: planreports
    singular: planreport
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Schedulable
      type: string
      jsonPath: .status.schedulable
    - name: Diagnosis
      type: string
      jsonPath: .status.diagnosis
    - name: Selected
      type: integer
      jsonPath: .status.nodes.selected
    - name: Upgraded
      type: integer
      jsonPath: .status.nodes.upgraded
    - name: Blocked
      type: integer
      jsonPath: .status.nodes.blocked
    - name: Held
      type: boolean
      jsonPath: .status.held
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Message
      type: string
      jsonPath: .status.message
      priority: 1
    schema:
      openAPIV3Schema:
        description: >-
          What planwatch knows of the Plan with the same name. It stays current while the
          Plan's conditions are held, and is kept for 30 days after the Plan is deleted.
        type: object
        x-kubernetes-preserve-unknown-fields: true
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
            properties:
              planUid:
                type: string
                description: The UID of the Plan that was judged.
              observedGeneration:
                type: integer
                format: int64
                description: The generation of the Plan that was judged.
              schedulable:
                type: string
                description: The status of NodesSchedulable.
              diagnosis:
                type: string
                description: The reason of RolloutHealthy, or PlanDeleted.
              message:
                type: string
                description: The message of RolloutHealthy.
              held:
                type: boolean
                description: >-
                  The Plan's conditions cannot be written, because that would make SUC start a
                  Job.
              heldBecause:
                type: string
              retryCommand:
                type: string
                description: The command that makes SUC apply the Plan's Jobs again.
              reportsOnly:
                type: string
                description: Why planwatch writes no conditions to the Plan. Absent when it writes them.
              staleConditions:
                type: string
                description: >-
                  Present while the Plan has conditions that planwatch no longer updates. It says
                  how to remove them.
              nodes:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  selected:
                    type: integer
                  upgraded:
                    type: integer
                  applying:
                    type: integer
                  blocked:
                    type: integer
              findings:
                type: array
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    reason:
                      type: string
                    fingerprint:
                      type: string
                      description: >-
                        Identifies the cause, whatever its wording and its nodes. Absent in entries
                        from before planwatch had fingerprints.
                    severity:
                      type: string
                    nodes:
                      type: array
                      items:
                        type: string
                    omittedNodes:
                      type: integer
                    message:
                      type: string
                    evidence:
                      type: string
                      description: Another component's own words.
                    log:
                      type: array
                      items:
                        type: string
                      description: >-
                        The last lines of the container that it is about, as first seen. They may hold
                        secrets.
                    fixes:
                      type: array
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          description:
                            type: string
                          lines:
                            type: array
                            items:
                              type: string
                            description: The lines to write into the Plan's file, as YAML.
                          patch:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                            description: A JSON merge patch for the Plan.
                          command:
                            type: string
                          afterwards:
                            type: string
                            description: >-
                              The command to run once lines have been applied from a file. command already
                              ends with it.
                          caution:
                            type: string
                            description: What else to know before applying it.
                          losesData:
                            type: boolean
                            description: Applying it can lose data, in the way that caution says.
                        description: >-
                          A JSON merge patch for the Plan, or a command, or both when the command applies
                          the patch.
                    omittedFixes:
                      type: integer
                      description: How many fixes were too long to store. planwatch check prints them.
                    accepted:
                      type: string
                      description: The severity before --ignore made it info.
                  description: A finding that is past its grace.
                description: The findings that are past their grace, root cause first.
              jobs:
                type: array
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    name:
                      type: string
                    uid:
                      type: string
                    node:
                      type: string
                    state:
                      type: string
                      description: Running, Stuck, Failed or Succeeded.
                    step:
                      type: string
                      description: Admission, Scheduling, Prepare, Cordon, Drain or Upgrade.
                    cause:
                      type: string
                    message:
                      type: string
                      description: The cause in words.
                    created:
                      type: string
                      format: date-time
                    finished:
                      type: string
                      format: date-time
                    seconds:
                      type: integer
                      format: int64
                      description: How long a Job that has succeeded took, without its wait for another Plan.
                    fingerprint:
                      type: string
                      description: Identifies the cause, whatever its wording.
                    waitsFor:
                      type: array
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          pod:
                            type: string
                            description: As NAMESPACE/NAME.
                          why:
                            type: string
                        description: A pod that a running drain waits for.
                      description: The pods that its drain waits for, or waited for when the Job failed.
                    omittedPods:
                      type: integer
                      description: How many more there are.
                    deadline:
                      type: string
                      format: date-time
                      description: When Kubernetes fails a Job that is in its drain step.
              forecast:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  willUpgrade:
                    type: integer
                  stallsOn:
                    type: array
                    items:
                      type: string
                  neverReached:
                    type: integer
                  best:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      willUpgrade:
                        type: integer
                      neverReached:
                        type: integer
                    description: >-
                      With worst, the bounds, when the UIDs or the hash that fix SUC's order are
                      missing.
                  worst:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      willUpgrade:
                        type: integer
                      neverReached:
                        type: integer
                description: What will become of the nodes that are not upgraded yet.
              notChecked:
                type: array
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    check:
                      type: string
                    why:
                      type: string
                    plan:
                      type: string
                      description: The Plan that it concerns, as NAMESPACE/NAME. Without one it concerns them all.
              history:
                type: array
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    reason:
                      type: string
                    fingerprint:
                      type: string
                      description: >-
                        Identifies the cause, whatever its wording and its nodes. Absent in entries
                        from before planwatch had fingerprints.
                    severity:
                      type: string
                      description: The highest severity that it has had.
                    version:
                      type: string
                      description: The Plan's version when it was first seen.
                    nodes:
                      type: array
                      items:
                        type: string
                    omittedNodes:
                      type: integer
                    message:
                      type: string
                    evidence:
                      type: string
                      description: Another component's own words, as first seen.
                    fixes:
                      type: array
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          description:
                            type: string
                          lines:
                            type: array
                            items:
                              type: string
                            description: The lines to write into the Plan's file, as YAML.
                          patch:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          command:
                            type: string
                          afterwards:
                            type: string
                            description: >-
                              The command to run once lines have been applied from a file. command already
                              ends with it.
                          caution:
                            type: string
                            description: What else to know before applying it.
                          losesData:
                            type: boolean
                            description: Applying it can lose data, in the way that caution says.
                        description: >-
                          A JSON merge patch for the Plan, or a command, or both when the command applies
                          the patch.
                      description: The fixes that were offered with the message.
                    omittedFixes:
                      type: integer
                      description: >-
                        How many more were too long to store. planwatch check prints them while the
                        cause lasts.
                    log:
                      type: array
                      items:
                        type: string
                      description: The last lines of the container that it was about. They may hold secrets.
                    began:
                      type: string
                      format: date-time
                      description: When its grace began, if it had one.
                    firstSeen:
                      type: string
                      format: date-time
                      description: When it was first reported.
                    resolved:
                      type: string
                      format: date-time
                    cleared:
                      type: string
                      format: date-time
                      description: >-
                        When its cause went away. It becomes resolved once the cause has stayed away
                        for a minute.
                    jobs:
                      type: array
                      items:
                        type: string
                      description: The Jobs that failed because of it.
                    omittedJobs:
                      type: integer
                description: Incidents, oldest first.
              rollouts:
                type: array
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    version:
                      type: string
                    hash:
                      type: string
                      description: SUC's hash of the Plan.
                    from:
                      type: array
                      items:
                        type: string
                      description: The versions that the nodes ran before.
                    start:
                      type: string
                      format: date-time
                      description: When its first Job was made.
                    end:
                      type: string
                      format: date-time
                      description: When its last Job succeeded, or the Plan moved on. Absent while it goes on.
                    nodesLeft:
                      type: integer
                      description: >-
                        How many nodes it has not upgraded. If it has ended with some, the Plan changed
                        first.
                    nodeSeconds:
                      type: integer
                      format: int64
                      description: >-
                        The median time of a node, from its first Job to its uncordon, without its wait
                        for another Plan.
                    meanNodeSeconds:
                      type: integer
                      format: int64
                      description: The mean of the same, which a stall or a retry raises.
                    drainSeconds:
                      type: integer
                      format: int64
                      description: The median time of a drain.
                    handoverSeconds:
                      type: integer
                      format: int64
                      description: >-
                        The median time from one node's end to the next node's Job, without
                        postCompleteDelay.
                    nodes:
                      type: array
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          node:
                            type: string
                          seconds:
                            type: integer
                            format: int64
                      description: The slowest nodes, slowest first.
                    timeline:
                      type: array
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          node:
                            type: string
                          start:
                            type: string
                            format: date-time
                            description: When its first Job was made.
                          released:
                            type: string
                            format: date-time
                            description: When its wait for another Plan ended.
                          cordoned:
                            type: string
                            format: date-time
                          drains:
                            type: boolean
                            description: Whether the Plan drains it.
                          drained:
                            type: string
                            format: date-time
                            description: When its drain finished.
                          upgraded:
                            type: string
                            format: date-time
                            description: When its Job succeeded.
                          end:
                            type: string
                            format: date-time
                            description: When it was uncordoned, or upgraded if the Plan does not cordon.
                        description: One node's turn in a rollout, with all of its retries.
                      description: >-
                        The turns of its first 500 nodes, and those that are under way. Only the last
                        rollout keeps these.
                    outages:
                      type: array
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          workload:
                            type: string
                            description: As NAMESPACE/NAME.
                          kind:
                            type: string
                          node:
                            type: string
                            description: The node whose turn caused it. Absent if that can have been any of several.
                          start:
                            type: string
                            format: date-time
                          end:
                            type: string
                            format: date-time
                            description: Absent while it lasts.
                        description: A time in which a workload had no ready pod.
                      description: The longest times in which a workload had no ready pod, oldest first.
                    omittedOutages:
                      type: integer
                      description: At least this many shorter outages are left out.
                    aftermath:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        watchedFromStart:
                          type: boolean
                          description: >-
                            The workloads were seen before the first node was cordoned, so unreadyBefore is
                            complete.
                        unreadyBefore:
                          type: array
                          items:
                            type: string
                          description: >-
                            The workloads that had an unready pod before the rollout. They are not blamed
                            on it.
                        nodesDown:
                          type: array
                          items:
                            type: string
                          description: The nodes that went down in their upgrade and are not back.
                        workloadsDown:
                          type: array
                          items:
                            type: string
                          description: >-
                            The workloads that have stayed down for five minutes since the rollout touched
                            them.
                        chartsDown:
                          type: array
                          items:
                            type: string
                          description: The same for packaged charts.
                        settled:
                          type: boolean
                          description: >-
                            All was ready five minutes after the rollout's end, and the pods are no longer
                            read.
                      description: What it did to the cluster. Only the last rollout keeps this.
                description: The last ten rollouts, oldest first.
              deletions:
                type: array
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    uid:
                      type: string
                      description: The UID of the Plan that was deleted.
                    deleted:
                      type: string
                      format: date-time
                      description: >-
                        When the controller found the Plan gone, or when the next one was created if
                        that was earlier.
                    recreated:
                      type: string
                      format: date-time
                      description: When a Plan of the same name was created. Absent while there is none.
                    nodesInProgress:
                      type: array
                      items:
                        type: string
                      description: >-
                        The nodes whose Jobs had got as far as the cordon and had not succeeded.
                        Nothing uncordons them.
                description: The last ten times that the Plan was deleted, oldest first.
              omitted:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  findings:
                    type: integer
                  jobs:
                    type: integer
                  stallsOn:
                    type: integer
                  notChecked:
                    type: integer
                  history:
                    type: integer
                  deletions:
                    type: integer
                description: How many entries each capped list leaves out.
              memory:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                description: >-
                  The controller's own state, which lets it continue after a restart. Its format
                  may change.
