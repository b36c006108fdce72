apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: planwatch
  namespace: planwatch
  labels:
    app.kubernetes.io/name: planwatch
# What follows `spec:` is a plain Prometheus rule file, so nothing may come after it.
spec:
  groups:
    - name: planwatch
      rules:
        # Each rule drops the pod's labels, so that two processes raise one alert.
        - alert: PlanwatchPlanBlocked
          expr: max by (namespace, plan, reason) (planwatch_finding{severity="error", plan!=""}) > 0
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: "Plan {{ $labels.namespace }}/{{ $labels.plan }} is blocked: {{ $labels.reason }}"
            description: "For the nodes and the fix: kubectl -n {{ $labels.namespace }} describe planreport {{ $labels.plan }}"
        - alert: PlanwatchJobFailed
          expr: max by (namespace, plan) (planwatch_plan_jobs{state="failed"}) > 0
          for: 2m
          labels:
            severity: critical
          annotations:
            summary: "An upgrade Job of Plan {{ $labels.namespace }}/{{ $labels.plan }} has failed"
            description: "For the node and the cause: kubectl -n {{ $labels.namespace }} describe planreport {{ $labels.plan }}"
        # A healthy Plan is held too, while its Job waits for a window. That hides nothing.
        - alert: PlanwatchConditionsHeld
          expr: |-
            max by (namespace, plan) (planwatch_conditions_held) > 0
            and on (namespace, plan) planwatch_finding{severity="error"}
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: "Plan {{ $labels.namespace }}/{{ $labels.plan }} has an error, and its conditions may be out of date"
            description: "For the verdict and the command that retries: kubectl -n {{ $labels.namespace }} describe planreport {{ $labels.plan }}"
        # The last evaluation will not do: a quiet cluster needs none. The wait outlasts a control plane's reboot,
        # and is in `for` because a process that has never synced reports 0.
        - alert: PlanwatchStale
          expr: time() - max by (namespace, job) (planwatch_last_sync_timestamp_seconds) > 120
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: planwatch's verdicts are out of date
            description: Its log and /readyz say what it cannot read.
        - alert: PlanwatchAbsent
          expr: absent(planwatch_ready)
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: planwatch is not running, or is not scraped
            description: No other alert about Plans can fire. Check its pod, and its target in Prometheus.
