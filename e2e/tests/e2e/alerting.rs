//! The shipped rules and dashboard, against a real Prometheus that scrapes the controller.

use std::fs;

use anyhow::{Context, Result, ensure};
use planwatch_e2e::{
    Cluster, Controller, Kubelet, Outcome, Prometheus, Suc,
    api::{NAMESPACE, PLAN, REPORT},
    json::Json,
    objects::{HOSTNAME, agent_plan, monitor, plan},
    planwatch, promtool,
    suc::Settings,
};
use serde_json::{Value, json};

use crate::support::*;

const RULES: &str = include_str!("../../../config/prometheus/rules.yaml");
const RULE_TESTS: &str = include_str!("../../../config/prometheus/rules.test.yaml");
const MONITOR: &str = include_str!("../../../config/prometheus/servicemonitor.yaml");
const DASHBOARD: &str = include_str!("../../../config/grafana/dashboard.json");
const MANUAL: &str = include_str!("../../../docs/alerting.md");
const RUNBOOK: &str = include_str!("../../../docs/runbook.md");

fn plain_rules() -> Result<&'static str> {
    Ok(RULES.split_once("\nspec:\n").context("the PrometheusRule has no spec")?.1)
}

#[test]
fn the_rules_pass_their_promtool_tests() -> Result<()> {
    let dir = tempfile::tempdir()?;
    fs::write(dir.path().join("plain.yaml"), plain_rules()?)?;
    fs::write(dir.path().join("rules.test.yaml"), RULE_TESTS)?;
    let Outcome { code, stdout, stderr } =
        Outcome::of(promtool()?.current_dir(&dir).args(["test", "rules", "rules.test.yaml"]))?;
    assert_eq!(code, Some(0), "{stdout}{stderr}");
    Ok(())
}

#[test]
fn each_alert_links_to_its_own_part_of_the_runbook_which_gives_the_same_command() -> Result<()> {
    let rules: Value = serde_saphyr::from_str(plain_rules()?)?;
    let rules = rules["groups"][0]["rules"].items();
    assert_eq!(rules.len(), RUNBOOK.matches("\n## Planwatch").count());
    for rule in rules {
        let (name, annotations) = (rule["alert"].text(), &rule["annotations"]);
        let (page, anchor) = annotations["runbook_url"].text().split_once('#').context("no anchor")?;
        assert!(page.ends_with("/docs/runbook.md") && anchor == name.to_lowercase(), "{name}: {page}#{anchor}");
        let part = RUNBOOK.split("\n## ").find(|part| part.lines().next() == Some(name));
        let command = command(annotations)?.split(" {{").next().context("no command")?;
        assert!(part.is_some_and(|part| part.contains(command)), "the runbook's {name} lacks {command}");
    }
    Ok(())
}

fn command(annotations: &Value) -> Result<&str> {
    Ok(annotations["description"].text().split_once(", run: ").context("the alert gives no command")?.1)
}

#[test]
fn prometheus_sees_a_failure_but_no_accepted_one_fills_the_dashboard_and_forgets_what_is_gone() -> Result<()> {
    let cluster = Cluster::start()?;
    let _kubelet = Kubelet::start(&cluster)?;
    let _suc = Suc::start_with(&cluster, Settings { deadline_seconds: 5, ..Settings::default() })?;
    let ignore = format!("{TAINT}:{NAMESPACE}/accepted");
    let controller = Controller::start(&cluster, &["--grace", "3s", "--log-format", "json", "--ignore", &ignore])?;
    let prometheus = Prometheus::start(&cluster, &controller, plain_rules()?, MONITOR.contains("honorLabels: true"))?;
    let expect = |expression: &str, count: usize| {
        cluster.wait_for(&format!("{expression} has {count} series"), || {
            let found = prometheus.query(expression)?;
            ensure!(found.len() == count, "{found:?}");
            Ok(())
        })
    };
    cluster.add_nodes([monitor("monitor-1"), monitor("monitor-2")])?;
    let mut agents = agent_plan();
    agents["spec"]["nodeSelector"] = json!({"matchLabels": {HOSTNAME: "monitor-1"}});
    cluster.api.create(PLAN, &agents)?;
    cluster.api.create(PLAN, &plan("accepted", &json!({"matchLabels": {HOSTNAME: "monitor-2"}})))?;

    let ours = format!(r#"namespace="{NAMESPACE}", plan="{AGENTS}""#);
    expect(&format!(r#"ALERTS{{alertname="PlanwatchPlanBlocked", reason="{TAINT}", {ours}}}"#), 1)?;
    expect(&format!(r#"ALERTS{{alertname="PlanwatchJobFailed", {ours}}}"#), 1)?;
    for alert in prometheus.get("alerts", &[])?["alerts"].items().iter().filter(|it| it["labels"]["plan"] == AGENTS) {
        let arguments = command(&alert["annotations"])?.strip_prefix("kubectl planwatch ").context("not planwatch")?;
        let said = planwatch(&cluster.kubeconfig(), &arguments.split(' ').collect::<Vec<_>>())?.stdout;
        assert!(said.contains(TAINT) && said.contains("patch plan"), "{arguments}: {said}");
    }
    let has_failed = |report: &Value| report["status"]["jobs"][0]["state"] == "Failed";
    cluster.wait_until(REPORT, "accepted", "has a failed Job", has_failed)?;
    check_both_ways(&cluster)?;
    let evaluated = jiff::Timestamp::now().as_second();
    expect(&format!("planwatch_last_sync_timestamp_seconds > {evaluated}"), 1)?;
    expect(r#"planwatch_plan_jobs{plan="accepted", state="accepted"} == 1"#, 1)?;
    expect(r#"max_over_time(planwatch_plan_jobs{plan="accepted", state="failed"}[10m]) == 0"#, 1)?;
    expect(r#"count_over_time(ALERTS{plan="accepted"}[10m])"#, 0)?;
    expect(r#"ALERTS{plan=""}"#, 0)?;

    every_query_of_the_dashboard_has_data(&cluster, &prometheus)?;
    let rules = prometheus.get("rules", &[])?;
    for rule in rules["groups"][0]["rules"].items() {
        assert!(rule["health"] == "ok" && MANUAL.contains(rule["name"].text()), "{rule:#}");
    }
    let series = prometheus.get("series", &[("match[]", r#"{__name__=~"planwatch_.+"}"#)])?;
    for labels in series.items() {
        assert!(MANUAL.contains(&format!("`{}`", labels["__name__"].text())), "{labels} is not in the manual");
        // A Job's name holds its node's.
        assert!(!labels.to_string().contains("monitor-"), "{labels}");
    }
    assert!(agent_jobs(&cluster)?[0].name().contains("monitor-1"));
    for name in RULES.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| word.starts_with("planwatch_")) {
        assert!(series.find("__name__", name).is_object(), "a rule reads {name}, which is not served");
    }

    // The recipe for chat reads core Events, and tells planwatch's from SUC's by their empty source.
    wait_for_event(&cluster, "Plan", TAINT)?;
    let listed =
        cluster.kubectl("get events -A --field-selector reportingComponent=planwatch.dev/planwatch -o json")?;
    let core: Value = serde_json::from_str(&listed)?;
    assert!(core["items"].find("reason", TAINT).is_object(), "{core:#}");
    assert!(core["items"].items().iter().all(|event| event["source"]["component"].is_null()), "{core:#}");

    cluster.api.patch(PLAN, AGENTS, &json!({"spec": {"tolerations": [{"key": "workload", "operator": "Exists"}]}}))?;
    expect(&format!(r#"planwatch_finding{{reason="{TAINT}", {ours}}}"#), 0)?;
    expect(&format!(r#"planwatch_plan_nodes{{state="upgraded", {ours}}} == 1"#), 1)?;
    expect("ALERTS", 0)?;
    cluster.api.delete(PLAN, "accepted")?;
    expect(r#"{plan="accepted"}"#, 0)?;

    let log = controller.log()?;
    assert!(log.contains("wrote the conditions"), "{log}");
    for line in log.lines() {
        let entry: Value = serde_json::from_str(line).with_context(|| line.to_owned())?;
        assert!(["timestamp", "level", "message"].iter().all(|key| entry[key].is_string()), "{line}");
    }

    drop(controller);
    expect(r#"ALERTS{alertname="PlanwatchAbsent"}"#, 1)?;
    for panel in serde_json::from_str::<Value>(DASHBOARD)?["panels"].items().iter().filter(|it| it["type"] == "stat") {
        expect(&fill(&panel["targets"][0]["expr"], ".*", ".*"), 0)?;
    }
    Ok(())
}

fn fill(query: &Value, namespace: &str, plan: &str) -> String {
    query.text().replace("$namespace", namespace).replace("$plan", plan)
}

fn every_query_of_the_dashboard_has_data(cluster: &Cluster, prometheus: &Prometheus) -> Result<()> {
    let dashboard: Value = serde_json::from_str(DASHBOARD)?;
    let panels = &dashboard["panels"];
    for target in panels.items().iter().flat_map(|panel| panel["targets"].items()) {
        for query in [fill(&target["expr"], ".*", ".*"), fill(&target["expr"], NAMESPACE, AGENTS)] {
            cluster.wait_for(&query, || prometheus.query(&query)?.pop().context("no data"))?;
        }
    }
    for (title, plan, value) in [
        ("Blocked Plans", ".*", "1"),
        ("Blocked Plans", "accepted", "0"),
        ("Failed Jobs", ".*", "1"),
        ("Failed Jobs", "accepted", "0"),
    ] {
        let found = prometheus.query(&fill(&panels.find("title", title)["targets"][0]["expr"], ".*", plan))?;
        assert_eq!(found[0]["value"][1], value, "{title} of {plan}");
    }
    for (variable, values) in [("namespace", json!([NAMESPACE])), ("plan", json!(["accepted", AGENTS]))] {
        let query = fill(&dashboard["templating"]["list"].find("name", variable)["query"], NAMESPACE, "");
        let call = query.strip_prefix("label_values(").and_then(|rest| rest.strip_suffix(')')?.rsplit_once(", "));
        let (selector, label) = call.context("not a call of label_values")?;
        assert_eq!(prometheus.get(&format!("label/{label}/values"), &[("match[]", selector)])?, values);
    }
    Ok(())
}
