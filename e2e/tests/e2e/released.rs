//! The metrics of 0.1.0 (commit 0b5c737) and 0.2.0 (commit 52d9d9c), which are the same, and which users' alerts and
//! dashboards read. Lines may be added, and never removed.

use anyhow::{Result, ensure};
use planwatch_e2e::{
    Cluster, Suc,
    api::PLAN,
    objects::{agent_plan, monitor},
};

use crate::support::*;

const OF_PLAN: &str = r#"namespace="system-upgrade",plan="agent-plan""#;
/// The name, the type, the labels that each series has, and the values of one more.
const METRICS: [(&str, &str, &str, &str, &[&str]); 11] = [
    ("finding", "gauge", OF_PLAN, "reason", &["UntoleratedTaint"]),
    ("finding", "gauge", OF_PLAN, "severity", &["error"]),
    ("plan_nodes", "gauge", OF_PLAN, "state", &["selected", "upgraded", "applying", "blocked"]),
    ("plan_jobs", "gauge", OF_PLAN, "state", &["running", "stuck", "failed", "accepted"]),
    ("conditions_held", "gauge", OF_PLAN, "", &[""]),
    ("writes_total", "counter", "", "kind", &["conditions", "report", "event", "columns"]),
    ("write_failures_total", "counter", "", "kind", &["conditions", "report", "event", "columns"]),
    ("evaluations_total", "counter", "", "", &[""]),
    ("last_evaluation_timestamp_seconds", "gauge", "", "", &[""]),
    ("last_sync_timestamp_seconds", "gauge", "", "", &[""]),
    ("ready", "gauge", "", "", &[""]),
];

#[test]
fn the_controller_serves_every_released_metric_label_and_condition() -> Result<()> {
    let cluster = Cluster::start()?;
    let (_suc, controller) = (Suc::start(&cluster)?, start_controller(&cluster)?);
    cluster.add_nodes([monitor("monitor-1")])?;
    cluster.api.create(PLAN, &agent_plan())?;
    let plan = wait_for_verdict(&cluster, AGENTS, TAINT)?;
    assert!(plan["status"]["conditions"].to_string().contains("\"RolloutHealthy\""), "{plan:#}");
    assert_eq!(controller.get("/healthz")?.0, 200);
    cluster.wait_for("every released series is served", || {
        let served = controller.get("/metrics")?.1;
        for (name, kind, shared, label, values) in METRICS {
            let (name, family) = (format!("planwatch_{name}"), name.trim_end_matches("_total"));
            ensure!(served.contains(&format!("# TYPE planwatch_{family} {kind}\n")), "{name} is no {kind}:\n{served}");
            for value in values {
                let own = if label.is_empty() { String::new() } else { format!("{label}=\"{value}\"") };
                let mut series = served.lines().map(|line| line.split(['{', ',', '}', ' ']).collect::<Vec<_>>());
                let labels = || shared.split(',').chain([own.as_str()]).filter(|label| !label.is_empty());
                let found = series.any(|parts| parts[0] == name && labels().all(|label| parts.contains(&label)));
                ensure!(found, "no {name} with {shared} {own}:\n{served}");
            }
        }
        Ok(())
    })
}
