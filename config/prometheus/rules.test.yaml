# For `promtool test rules`. `make test` runs it beside plain.yaml, the `spec` of rules.yaml.
rule_files: [plain.yaml]
evaluation_interval: 1m
tests:
  - name: an error alerts once for two processes, and ends with its finding
    interval: 1m
    input_series:
      - series: planwatch_finding{namespace="su",plan="agents",reason="UntoleratedTaint",severity="error",pod="a"}
        values: 1x10 stale
      - series: planwatch_finding{namespace="su",plan="agents",reason="UntoleratedTaint",severity="error",pod="b"}
        values: 1x10 stale
    alert_rule_test:
      - {eval_time: 4m, alertname: PlanwatchPlanBlocked}
      - eval_time: 5m
        alertname: PlanwatchPlanBlocked
        exp_alerts:
          - exp_labels: {namespace: su, plan: agents, reason: UntoleratedTaint, severity: warning}
            exp_annotations:
              summary: "Plan su/agents is blocked: UntoleratedTaint"
              description: "For the nodes, the cause and the fix, run: kubectl planwatch check -o wide -n su agents"
              runbook_url: https://github.com/OWNER/planwatch/blob/main/docs/runbook.md#planwatchplanblocked
      - {eval_time: 11m, alertname: PlanwatchPlanBlocked}

  - name: a failed Job alerts until it is replaced
    interval: 1m
    input_series:
      - {series: 'planwatch_plan_jobs{namespace="su",plan="agents",state="failed"}', values: 0 1x5 0x5}
    alert_rule_test:
      - {eval_time: 2m, alertname: PlanwatchJobFailed}
      - eval_time: 3m
        alertname: PlanwatchJobFailed
        exp_alerts:
          - exp_labels: {namespace: su, plan: agents, severity: critical}
            exp_annotations:
              summary: An upgrade Job of Plan su/agents has failed
              description: "For the cause, the fix and the command that retries, run: kubectl planwatch check -o wide -n su agents"
              runbook_url: https://github.com/OWNER/planwatch/blob/main/docs/runbook.md#planwatchjobfailed
      - {eval_time: 7m, alertname: PlanwatchJobFailed}

  - name: a label is no option and no shell syntax in the command
    interval: 1m
    input_series:
      - {series: 'planwatch_plan_jobs{namespace="--as=x",plan="a; $(date) `id`",state="failed"}', values: 1x5}
    alert_rule_test:
      - eval_time: 3m
        alertname: PlanwatchJobFailed
        exp_alerts:
          - exp_labels: {namespace: --as=x, plan: "a; $(date) `id`", severity: critical}
            exp_annotations:
              summary: "An upgrade Job of Plan --as=x/a; $(date) `id` has failed"
              description: "For the cause, the fix and the command that retries, run: kubectl planwatch check -o wide -n _-as_x a____date___id_"
              runbook_url: https://github.com/OWNER/planwatch/blob/main/docs/runbook.md#planwatchjobfailed

  - name: held conditions alert only on the Plan that has an error
    interval: 1m
    input_series:
      - {series: 'planwatch_conditions_held{namespace="su",plan="agents"}', values: 1x20}
      - {series: 'planwatch_conditions_held{namespace="su",plan="waiting"}', values: 1x20}
      - {series: 'planwatch_conditions_held{namespace="su",plan="written"}', values: 0x20}
      - {series: 'planwatch_finding{namespace="su",plan="agents",reason="RetryNeeded",severity="error"}', values: 1x20}
      - {series: 'planwatch_finding{namespace="su",plan="written",reason="NodeFull",severity="error"}', values: 1x20}
    alert_rule_test:
      - {eval_time: 14m, alertname: PlanwatchConditionsHeld}
      - eval_time: 15m
        alertname: PlanwatchConditionsHeld
        exp_alerts:
          - exp_labels: {namespace: su, plan: agents, severity: warning}
            exp_annotations:
              summary: Plan su/agents has an error, and its conditions may be out of date
              description: "For the present verdict, its fix and the command that retries, run: kubectl planwatch check -o wide -n su agents"
              runbook_url: https://github.com/OWNER/planwatch/blob/main/docs/runbook.md#planwatchconditionsheld

  - name: an install that stops syncing is stale, though another is current
    interval: 1m
    input_series:
      - {series: 'planwatch_last_sync_timestamp_seconds{namespace="a",job="planwatch"}', values: 0+60x5 300x30}
      - {series: 'planwatch_last_sync_timestamp_seconds{namespace="b",job="planwatch"}', values: 0+60x36}
    alert_rule_test:
      - {eval_time: 22m, alertname: PlanwatchStale}
      - eval_time: 23m
        alertname: PlanwatchStale
        exp_alerts:
          - exp_labels: {namespace: a, job: planwatch, severity: warning}
            exp_annotations:
              summary: planwatch's verdicts are out of date
              description: "For what it cannot read, run: kubectl logs deployment/planwatch --tail=20 -n a"
              runbook_url: https://github.com/OWNER/planwatch/blob/main/docs/runbook.md#planwatchstale

  - name: a planwatch that is gone is absent
    interval: 1m
    input_series:
      - {series: planwatch_ready, values: 1x4 stale}
    alert_rule_test:
      - {eval_time: 19m, alertname: PlanwatchAbsent}
      - eval_time: 20m
        alertname: PlanwatchAbsent
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: planwatch is not running, or is not scraped
              description: "No other alert about Plans can fire. For the state of its pod, run: kubectl describe pods -A -l app.kubernetes.io/name=planwatch"
              runbook_url: https://github.com/OWNER/planwatch/blob/main/docs/runbook.md#planwatchabsent

  - name: an accepted finding and a warning raise nothing on a quiet cluster
    interval: 1m
    input_series:
      - {series: 'planwatch_finding{namespace="su",plan="agents",reason="UntoleratedTaint",severity="info"}', values: 1x60}
      - {series: 'planwatch_finding{namespace="su",plan="agents",reason="VersionSkip",severity="warning"}', values: 1x60}
      - {series: 'planwatch_plan_nodes{namespace="su",plan="agents",state="blocked"}', values: 1x60}
      - {series: 'planwatch_plan_jobs{namespace="su",plan="agents",state="accepted"}', values: 1x60}
      - {series: 'planwatch_plan_jobs{namespace="su",plan="agents",state="failed"}', values: 0x60}
      - {series: 'planwatch_conditions_held{namespace="su",plan="agents"}', values: 1x60}
      - {series: planwatch_last_evaluation_timestamp_seconds, values: 0x60}
      - {series: planwatch_last_sync_timestamp_seconds, values: 0+60x60}
      - {series: planwatch_ready, values: 1x60}
    promql_expr_test:
      - {eval_time: 60m, expr: 'count_over_time(ALERTS[1h])'}

  # The API server is down from minute 6 to 15. Then planwatch's node is drained, and a new pod starts unsynced.
  - name: a healthy upgrade that restarts the API server and moves planwatch fires nothing
    interval: 1m
    input_series:
      - {series: 'planwatch_ready{pod="a"}', values: 1x5 0x9 1x4 stale}
      - {series: 'planwatch_last_sync_timestamp_seconds{pod="a"}', values: 0+60x5 300x9 960+60x4 stale}
      - {series: 'planwatch_ready{pod="b"}', values: _x30 0 0 1x28}
      - {series: 'planwatch_last_sync_timestamp_seconds{pod="b"}', values: _x30 0 0 1920+60x28}
      - {series: 'planwatch_plan_jobs{namespace="su",plan="agents",state="running"}', values: 1x40 0x19}
      - {series: 'planwatch_plan_jobs{namespace="su",plan="agents",state="stuck"}', values: 0x20 1 1 0x37}
      - {series: 'planwatch_plan_jobs{namespace="su",plan="agents",state="failed"}', values: 0x60}
      - {series: 'planwatch_conditions_held{namespace="su",plan="agents"}', values: 1 1 0x58}
    promql_expr_test:
      - {eval_time: 60m, expr: 'count_over_time(ALERTS{alertstate="firing"}[1h])'}
      - eval_time: 60m
        expr: count(count_over_time(ALERTS{alertstate="pending"}[1h]))
        exp_samples: [{labels: "{}", value: 2}]
