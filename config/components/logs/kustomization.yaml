# Lets the controller put the last lines of a failed step, or of SUC's pod, in the PlanReport.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [rbac.yaml]
