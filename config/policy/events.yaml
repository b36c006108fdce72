# planwatch's Events carry its name, so it cannot speak for a kubelet or for SUC.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: planwatch-events
spec:
  failurePolicy: Fail
  matchConditions:
  # In any namespace, so that moving the install does not leave it unconfined.
  - name: is-planwatch
    expression: request.userInfo.username.matches('^system:serviceaccount:[^:]+:planwatch$')
  matchConstraints:
    # It has no right to create core Events, which the default would convert for every writer in the cluster.
    matchPolicy: Exact
    resourceRules:
    - {apiGroups: [events.k8s.io], apiVersions: ["*"], operations: [CREATE], resources: [events]}
  validations:
  - message: planwatch may report only in its own name, and only on a Plan, a Job or a Node
    expression: |-
      object.?reportingController.orValue('') == 'planwatch.dev/planwatch' &&
      object.?regarding.?kind.orValue('') in ['Plan', 'Job', 'Node']
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: planwatch-events
spec: {policyName: planwatch-events, validationActions: [Deny]}
