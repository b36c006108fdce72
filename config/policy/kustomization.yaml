apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [status.yaml, columns.yaml, events.yaml]
configurations: [name-references.yaml]
