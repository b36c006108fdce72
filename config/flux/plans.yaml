# A Flux Kustomization (Flux 2.5 or later) that fails when a Plan's rollout is stuck. Copy `wait` and
# `healthCheckExprs` into the one that applies your Plans. See docs/gitops.md.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: plans
  namespace: flux-system
spec:
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./plans
  prune: true
  interval: 10m
  retryInterval: 2m
  # Longer than a rollout.
  timeout: 2h
  wait: true
  healthCheckExprs:
  - apiVersion: upgrade.cattle.io/v1
    kind: Plan
    # Flux asks `failed` before `current`, and a Plan that is neither is in progress.
    # While planwatch's conditions are held, only SUC's show a failed Job. SUC's still do after a retry, so a later
    # verdict of planwatch wins.
    failed: >-
      has(status.conditions) && status.conditions.exists(c,
        c.type in ['RolloutHealthy', 'Validated'] && c.status == 'False'
        || c.type == 'Complete' && has(c.reason) && c.reason == 'JobFailed'
          && !status.conditions.exists(h,
            h.type == 'RolloutHealthy' && h.status == 'True' && h.lastUpdateTime > c.lastUpdateTime))
    # A Plan has no observedGeneration. What SUC has resolved shows whether its status is of this version.
    current: >-
      has(status.conditions) && has(status.latestVersion)
      && (has(spec.version) && spec.version != ''
        ? spec.version.replace('+', '-') == status.latestVersion
        : status.conditions.exists(c, c.type == 'LatestResolved' && has(c.reason) && c.reason == 'Channel'))
      && status.conditions.exists(c, c.type == 'RolloutHealthy' && c.status == 'True')
      && status.conditions.exists(c,
        c.type == 'Complete' && (c.status == 'True' || has(c.reason) && c.reason == 'Waiting'))
