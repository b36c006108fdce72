apiVersion: v2
name: planwatch
description: Says which nodes a system-upgrade-controller Plan will not upgrade, why, and what to change
type: application
version: 0.3.0
appVersion: 0.3.0
# The suffix lets in versions such as v1.34.3+k3s1 and v1.30.2-eks-1.
kubeVersion: ">=1.21.0-0"
