# Makes a binding's policyName follow a namePrefix or nameSuffix, also in the kustomize of an older kubectl.
nameReference:
- kind: ValidatingAdmissionPolicy
  group: admissionregistration.k8s.io
  fieldSpecs:
  - {kind: ValidatingAdmissionPolicyBinding, group: admissionregistration.k8s.io, path: spec/policyName}
