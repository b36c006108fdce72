# planwatch's Events carry its name, so it cannot speak for a kubelet or for SUC.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: planwatch-events
spec:
  failurePolicy: Fail
  matchConditions:
  # planwatch's roles grant the verb `confine`. Nothing grants `exempt` but a wildcard, which an administrator has.
  # The name covers the roles of 0.2.0 and earlier, which lack the verb.
  - name: is-planwatch
    expression: |-
      request.userInfo.username.matches('^system:serviceaccount:[^:]+:planwatch$') || (
        authorizer.group('planwatch.dev').resource('policies').namespace(request.namespace).check('confine').allowed() &&
        !authorizer.group('planwatch.dev').resource('policies').namespace(request.namespace).check('exempt').allowed())
  matchConstraints:
    # It has no permission to create core Events, which the default would convert for every writer in the cluster.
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
