# In the Plan CRD, planwatch may change its own two printer columns and nothing else.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: planwatch-columns
spec:
  failurePolicy: Fail
  matchConditions:
  # planwatch's roles grant the verb `confine`. Nothing grants `exempt` but a wildcard, which an administrator has.
  # The name covers the roles of 0.2.0 and earlier, which lack the verb.
  - name: is-planwatch
    expression: |-
      request.userInfo.username.matches('^system:serviceaccount:[^:]+:planwatch$') || (
        authorizer.group('planwatch.dev').resource('policies').check('confine').allowed() &&
        !authorizer.group('planwatch.dev').resource('policies').check('exempt').allowed())
  matchConstraints:
    resourceRules:
    - apiGroups: [apiextensions.k8s.io]
      apiVersions: ["*"]
      operations: [UPDATE]
      resources: [customresourcedefinitions]
      resourceNames: [plans.upgrade.cattle.io]
  variables:
  - {name: new, expression: dyn(object.spec)}
  - {name: old, expression: dyn(oldObject.spec)}
  - {name: own, expression: "['Schedulable', 'Diagnosis']"}
  validations:
  - message: planwatch may change nothing in a CRD but printer columns
    expression: |-
      variables.old.all(k, k in variables.new) &&
      variables.new.all(k, k == 'versions' || (k in variables.old && variables.new[k] == variables.old[k])) &&
      variables.new.versions.map(v, v.name) == variables.old.versions.map(v, v.name) &&
      variables.new.versions.all(n, variables.old.versions.all(o, n.name != o.name || (
        n.all(k, k == 'additionalPrinterColumns' || (k in o && n[k] == o[k])) &&
        o.all(k, k == 'additionalPrinterColumns' || k in n)))) &&
      ['labels', 'annotations', 'finalizers', 'ownerReferences'].all(k,
        dyn(object.metadata)[?k] == dyn(oldObject.metadata)[?k])
  - message: planwatch may change no printer column but Schedulable and Diagnosis
    expression: |-
      variables.new.versions.map(v, v.?additionalPrinterColumns.orValue([]).filter(c, !(c.name in variables.own))) ==
      variables.old.versions.map(v, v.?additionalPrinterColumns.orValue([]).filter(c, !(c.name in variables.own)))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: planwatch-columns
spec: {policyName: planwatch-columns, validationActions: [Deny]}
