//! What an operator sees before, during and after a rollout.

use anyhow::{Context, Result};
use planwatch_e2e::{
    Behaviour, Cluster, Kubelet, Running, Suc,
    api::{JOB, PLAN, POD},
    json::Json,
    objects::{agent_plan, monitor, monitoring_taint, worker},
    planwatch,
};
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn a_taint_shows_before_any_job_then_on_the_job_and_again_as_drift_after_the_plan_is_complete() -> Result<()> {
    let cluster = Cluster::start()?;
    let (_kubelet, _suc) = (Kubelet::start(&cluster)?, Suc::start(&cluster)?);
    let _controller = start_controller(&cluster)?;
    cluster.add_nodes([worker("worker-1"), monitor("monitor-1")])?;
    cluster.api.create(PLAN, &windowed_plan())?;

    let plan = wait_for_verdict(&cluster, AGENTS, TAINT)?;
    assert_eq!(plan.condition(SCHEDULABLE)["status"], "False");
    assert_eq!(plan.condition(HEALTHY)["reason"], TAINT);
    let event = wait_for_event(&cluster, "Plan", TAINT)?;
    assert_eq!(event["type"], "Warning");
    for text in [plan.condition(SCHEDULABLE)["message"].text(), event["note"].text()] {
        assert!(text.contains("monitor-1") && text.contains("workload=monitoring:NoSchedule"), "{text}");
    }
    let table = cluster.kubectl("get plans")?;
    assert!(["SCHEDULABLE", "DIAGNOSIS", TAINT].iter().all(|word| table.contains(word)), "{table}");
    assert_eq!(agent_jobs(&cluster)?, [] as [Value; 0]);
    check_both_ways(&cluster)?;

    cluster.api.patch(PLAN, AGENTS, &json!({"spec": {"window": null}}))?;
    let report = wait_for_report(&cluster, "has a stuck Job", |report| {
        report["jobs"].find("node", "monitor-1")["state"] == "Stuck"
    })?;
    let job = report["jobs"].find("node", "monitor-1");
    assert_eq!((job["step"].text(), job["cause"].text()), ("Scheduling", TAINT));
    assert_eq!(wait_for_event(&cluster, "Job", TAINT)?["regarding"]["name"], job["name"]);
    check_both_ways(&cluster)?;

    cluster.api.patch(PLAN, AGENTS, &json!({"spec": {"tolerations": [monitoring_taint()]}}))?;
    let healthy = |plan: &Value| plan.is("Complete") && plan.is(SCHEDULABLE) && plan.is(HEALTHY);
    let plan = cluster.wait_until(PLAN, AGENTS, "is complete and healthy", healthy)?;
    assert_eq!(plan.condition(HEALTHY)["message"].text(), "");
    assert_eq!(wait_for_event(&cluster, "Plan", "FindingCleared")?["type"], "Normal");
    assert_eq!(check_both_ways(&cluster)?.0, 0);

    cluster.kubectl("taint node worker-1 dedicated=gpu:NoSchedule")?;
    let plan = wait_for_verdict(&cluster, AGENTS, TAINT)?;
    assert!(plan.is("Complete"), "{plan:#}");
    let drift = wait_for_event(&cluster, "Plan", "DriftDetected")?;
    assert!(drift["note"].text().contains("worker-1") && drift["note"].text().contains("dedicated"), "{drift:#}");
    assert_eq!(check_both_ways(&cluster)?.0, 1);
    Ok(())
}

#[test]
fn the_next_rollout_is_estimated_from_the_one_that_the_controller_recorded() -> Result<()> {
    let cluster = Cluster::start()?;
    let (_kubelet, _suc) = (Kubelet::start(&cluster)?, Suc::start(&cluster)?);
    let _controller = start_controller(&cluster)?;
    cluster.add_nodes([worker("worker-1"), worker("worker-2")])?;
    cluster.api.create(PLAN, &agent_plan())?;
    let report =
        wait_for_report(&cluster, "has recorded the rollout", |report| report["rollouts"][0]["end"].is_string())?;
    let recorded = &report["rollouts"][0];
    assert_eq!((&recorded["version"], recorded["nodes"].items().len()), (&agent_plan()["spec"]["version"], 2));

    let mut next = windowed_plan();
    (next["spec"]["version"], next["spec"]["postCompleteDelay"]) = (json!("v1.34.9+k3s1"), json!("5s"));
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, next.to_string())?;
    let preview = planwatch(&cluster.kubeconfig(), &["preview", "-o", "json", "-f", &file.path().to_string_lossy()])?;
    let plan = serde_json::from_str::<Value>(&preview.stdout)?["plans"][0].take();
    let mean = recorded["meanNodeSeconds"].as_i64().context("no node was timed")?;
    let each = mean + recorded["handoverSeconds"].as_i64().unwrap_or(0);
    assert_eq!(
        (&plan["timing"]["atLeastSeconds"], &plan["timing"]["expectedSeconds"]),
        (&json!(10), &json!(2 * (each + 5)))
    );
    assert_eq!(plan["versions"], json!({"current": [recorded["version"]], "target": "v1.34.9+k3s1"}));
    assert!(plan["timing"]["starts"].text().parse::<jiff::Timestamp>()? > jiff::Timestamp::now());

    cluster.api.patch(PLAN, AGENTS, &json!({"spec": next["spec"]}))?;
    let estimate = format!("about {} s, going by the last rollout", 2 * (each + 5));
    Running::planwatch(&cluster, &["wait"])?.wait_for(&cluster, &estimate)?;
    Ok(())
}

#[test]
fn a_job_that_never_gets_past_failure_target_on_a_stopped_node_is_failed_with_that_cause() -> Result<()> {
    let cluster = Cluster::start()?;
    let (kubelet, _suc) = (Kubelet::start(&cluster)?, Suc::start(&cluster)?);
    let _controller = start_controller(&cluster)?;
    kubelet.set("worker-1", Behaviour::Hold);
    cluster.add_nodes([worker("worker-1")])?;
    cluster.api.create(PLAN, &agent_plan())?;
    let pod = cluster.wait_for("the upgrade runs", || {
        let mut pods = cluster.api.list(POD)?.into_iter();
        pods.find(|pod| pod["status"]["phase"] == "Running").context("no pod is running")
    })?;
    let job = pod["metadata"]["ownerReferences"][0]["name"].text();
    cluster.wait_until(PLAN, AGENTS, "is healthy", |plan| plan.is(HEALTHY))?;

    kubelet.set("worker-1", Behaviour::Dead);
    pass_deadline(&cluster, job)?;

    let report = wait_for_report(&cluster, "has a failed Job", |report| {
        report["jobs"][0]["state"] == "Failed" && report["diagnosis"] == "NodeDidNotReturn"
    })?;
    assert_eq!(report["jobs"][0]["cause"], "NodeDidNotReturn");
    wait_for_event(&cluster, "Job", "NodeDidNotReturn")?;
    let plan = cluster
        .wait_until(PLAN, AGENTS, "names the cause", |plan| plan.condition(HEALTHY)["reason"] == "NodeDidNotReturn")?;
    assert_eq!(plan.condition("Complete")["reason"], "SyncJob", "SUC itself reports no failure");
    assert!(!cluster.api.get(JOB, job)?.is("Failed"));
    assert!(cluster.api.get(POD, pod.name())?.is_deleting());
    check_both_ways(&cluster)?;
    Ok(())
}
