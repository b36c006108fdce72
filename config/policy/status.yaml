# In a Plan's status, planwatch may change its own two conditions and nothing else.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: planwatch-status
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
    resourceRules:
    - {apiGroups: [upgrade.cattle.io], apiVersions: ["*"], operations: [UPDATE], resources: [plans/status]}
  variables:
  - {name: new, expression: "object.?status.orValue({})"}
  - {name: old, expression: "oldObject.?status.orValue({})"}
  - {name: own, expression: "['NodesSchedulable', 'RolloutHealthy']"}
  validations:
  - message: planwatch may change nothing in a Plan's status but conditions
    expression: |-
      variables.new.all(k, k == 'conditions' || (k in variables.old && variables.old[k] == variables.new[k])) &&
      variables.old.all(k, k == 'conditions' || k in variables.new)
  - message: planwatch may change no condition but NodesSchedulable and RolloutHealthy
    expression: |-
      variables.new.?conditions.orValue([]).filter(c, !(c.type in variables.own)) ==
      variables.old.?conditions.orValue([]).filter(c, !(c.type in variables.own))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: planwatch-status
spec: {policyName: planwatch-status, validationActions: [Deny]}
