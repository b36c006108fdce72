apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: planreports.planwatch.dev
spec:
  group: planwatch.dev
  names: {kind: PlanReport, listKind: PlanReportList, plural: planreports, singular: planreport}
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - {name: Schedulable, type: string, jsonPath: .status.schedulable}
    - {name: Diagnosis, type: string, jsonPath: .status.diagnosis}
    - {name: Selected, type: integer, jsonPath: .status.nodes.selected}
    - {name: Upgraded, type: integer, jsonPath: .status.nodes.upgraded}
    - {name: Blocked, type: integer, jsonPath: .status.nodes.blocked}
    - {name: Held, type: boolean, jsonPath: .status.held}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    - {name: Message, type: string, jsonPath: .status.message, priority: 1}
    schema:
      openAPIV3Schema:
        description: What planwatch knows of the Plan with the same name. It stays current while the Plan's conditions are held.
        type: object
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          status:
            type: object
            properties:
              observedGeneration: {type: integer, format: int64, description: The generation of the Plan that was judged.}
              schedulable: {type: string, description: The status of NodesSchedulable.}
              diagnosis: {type: string, description: The reason of RolloutHealthy.}
              message: {type: string, description: The message of RolloutHealthy.}
              held: {type: boolean, description: "The Plan's conditions cannot be written, because that would make SUC start a Job."}
              heldBecause: {type: string}
              retryCommand: {type: string, description: The command that makes SUC apply the Plan's Jobs again.}
              nodes:
                type: object
                properties:
                  selected: {type: integer}
                  upgraded: {type: integer}
                  applying: {type: integer}
                  blocked: {type: integer}
              findings:
                description: The findings that are past their grace, root cause first.
                type: array
                items:
                  type: object
                  properties:
                    reason: {type: string}
                    severity: {type: string}
                    accepted: {type: string, description: The severity before --ignore made it info.}
                    nodes: {type: array, items: {type: string}}
                    omittedNodes: {type: integer}
                    message: {type: string}
                    evidence: {type: string, description: Another component's own words.}
                    fixes:
                      type: array
                      items:
                        type: object
                        properties:
                          description: {type: string}
                          lines: {type: array, items: {type: string}}
                          patch: {type: object, x-kubernetes-preserve-unknown-fields: true, description: A JSON merge patch for the Plan.}
                          command: {type: string}
                          caution: {type: string}
              jobs:
                type: array
                items:
                  type: object
                  properties:
                    name: {type: string}
                    uid: {type: string}
                    node: {type: string}
                    state: {type: string, description: "Running, Stuck, Failed or Succeeded."}
                    step: {type: string, description: "Admission, Scheduling, Prepare, Cordon, Drain or Upgrade."}
                    cause: {type: string}
                    message: {type: string}
              forecast:
                description: What will become of the nodes that are not upgraded yet.
                type: object
                properties:
                  willUpgrade: {type: integer}
                  stallsOn: {type: array, items: {type: string}}
                  neverReached: {type: integer}
                  best: {type: object, additionalProperties: {type: integer}}
                  worst: {type: object, additionalProperties: {type: integer}}
              notChecked:
                type: array
                items:
                  type: object
                  properties:
                    check: {type: string}
                    why: {type: string}
                    plan: {type: string}
              history:
                description: Incidents, oldest first.
                type: array
                items:
                  type: object
                  properties:
                    reason: {type: string}
                    nodes: {type: array, items: {type: string}}
                    omittedNodes: {type: integer}
                    message: {type: string}
                    firstSeen: {type: string, format: date-time}
                    resolved: {type: string, format: date-time}
                    jobs: {type: array, items: {type: string}, description: The Jobs that failed of it.}
                    omittedJobs: {type: integer}
              omitted:
                description: How many entries each capped list leaves out.
                type: object
                additionalProperties: {type: integer}
              memory:
                description: The controller's own state, which lets it carry on after a restart. It is no interface.
                type: object
                x-kubernetes-preserve-unknown-fields: true
