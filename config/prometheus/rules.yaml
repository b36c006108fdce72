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
        # A command is pasted into a shell, so it takes from a label only the letters that a name can have.
        # OWNER is a placeholder: the project has no public URL yet.
        - alert: PlanwatchPlanBlocked
          expr: max by (namespace, plan, reason) (planwatch_finding{severity="error", plan!=""}) > 0
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: "Plan {{ $labels.namespace }}/{{ $labels.plan }} is blocked: {{ $labels.reason }}"
            description: >-
              For the nodes, the cause and the fix, run:
              kubectl planwatch check -o wide -n {{ $labels.namespace | reReplaceAll "^-|[^a-z0-9.-]" "_" }}
              {{ $labels.plan | reReplaceAll "^-|[^a-z0-9.-]" "_" }}
            runbook_url: https://github.com/OWNER/planwatch/blob/main/docs/runbook.md#planwatchplanblocked
        - alert: PlanwatchJobFailed
          expr: max by (namespace, plan) (planwatch_plan_jobs{state="failed"}) > 0
          for: 2m
          labels:
            severity: critical
          annotations:
            summary: "An upgrade Job of Plan {{ $labels.namespace }}/{{ $labels.plan }} has failed"
            description: >-
              For the cause, the fix and the command that retries, run:
              kubectl planwatch check -o wide -n {{ $labels.namespace | reReplaceAll "^-|[^a-z0-9.-]" "_" }}
              {{ $labels.plan | reReplaceAll "^-|[^a-z0-9.-]" "_" }}
            runbook_url: https://github.com/OWNER/planwatch/blob/main/docs/runbook.md#planwatchjobfailed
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
            description: >-
              For the present verdict, its fix and the command that retries, run:
              kubectl planwatch check -o wide -n {{ $labels.namespace | reReplaceAll "^-|[^a-z0-9.-]" "_" }}
              {{ $labels.plan | reReplaceAll "^-|[^a-z0-9.-]" "_" }}
            runbook_url: https://github.com/OWNER/planwatch/blob/main/docs/runbook.md#planwatchconditionsheld
        # The last evaluation will not do: a quiet cluster needs none. The wait outlasts a control plane's reboot,
        # and is in `for` because a process that has never synced reports 0.
        - alert: PlanwatchStale
          expr: time() - max by (namespace, job) (planwatch_last_sync_timestamp_seconds) > 120
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: planwatch's verdicts are out of date
            description: >-
              For what it cannot read, run:
              kubectl logs deployment/planwatch --tail=20 -n {{ $labels.namespace | reReplaceAll "^-|[^a-z0-9.-]" "_" }}
            runbook_url: https://github.com/OWNER/planwatch/blob/main/docs/runbook.md#planwatchstale
        - alert: PlanwatchAbsent
          expr: absent(planwatch_ready)
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: planwatch is not running, or is not scraped
            description: >-
              No other alert about Plans can fire. For the state of its pod, run:
              kubectl describe pods -A -l app.kubernetes.io/name=planwatch
            runbook_url: https://github.com/OWNER/planwatch/blob/main/docs/runbook.md#planwatchabsent
