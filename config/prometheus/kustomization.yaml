# Needs the Prometheus Operator's CRDs, so it is not part of the install.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - rules.yaml
  - servicemonitor.yaml
