apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [cluster.yaml, plans.yaml, status.yaml, columns.yaml, pods.yaml, rehearsal.yaml, reviews.yaml, settings.yaml]
configurations: [name-references.yaml]
