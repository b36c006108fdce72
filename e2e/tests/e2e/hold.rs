//! After a failed Job is cleaned up: the Plan is left alone, and the cause is remembered.

use anyhow::{Context, Result};
use planwatch_e2e::{
    Cluster, Kubelet, Suc,
    api::{PLAN, REPORT},
    json::Json,
    objects::{agent_plan, monitor},
};
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn the_plan_is_not_written_while_that_would_retry_a_job_and_the_cause_outlives_job_taint_and_process() -> Result<()> {
    let cluster = Cluster::start()?;
    let _kubelet = Kubelet::start(&cluster)?;
    let _suc = Suc::start_with(&cluster, brief_ttl())?;
    let controller = start_controller(&cluster)?;
    cluster.add_nodes([monitor("monitor-1")])?;
    cluster.api.create(PLAN, &agent_plan())?;

    wait_for_verdict(&cluster, AGENTS, TAINT)?;
    let stuck = wait_for_event(&cluster, "Job", TAINT)?;
    let job = stuck["regarding"]["name"].text();
    pass_deadline(&cluster, job)?;
    let report = wait_for_report(&cluster, "has a failed Job", |report| report["jobs"][0]["state"] == "Failed")?;
    assert_eq!(report["jobs"][0]["cause"], TAINT);
    let before = pass_ttl(&cluster, AGENTS)?;
    check_both_ways(&cluster)?;

    set_tainted(&cluster, "monitor-1", false)?;
    let held = wait_for_report(&cluster, "is schedulable and held", |report| {
        report["schedulable"] == "True" && report["held"] == true
    })?;
    assert_ne!(held["heldBecause"].text(), "");
    check_both_ways(&cluster)?;
    wait_for_report(&cluster, "has closed the incident", |report| {
        report["history"].find("reason", TAINT)["resolved"].is_string()
    })?;

    drop(controller);
    let incident = cluster.api.get(REPORT, AGENTS)?["status"]["history"].find("reason", TAINT).clone();
    assert_eq!(incident["nodes"], json!(["monitor-1"]));
    assert_eq!(incident["jobs"], json!([job]));
    let told = taint_events(&cluster)?;

    let _controller = start_controller(&cluster)?;
    pass_sentinel(&cluster)?;
    assert_eq!(resource_version(&cluster.api.get(PLAN, AGENTS)?), resource_version(&before));
    assert_eq!(agent_jobs(&cluster)?, [] as [Value; 0]);
    assert_eq!(cluster.api.get(REPORT, AGENTS)?["status"]["history"].find("reason", TAINT), &incident);
    assert_eq!(taint_events(&cluster)?, told, "a restart repeats nothing");

    let retry = held["retryCommand"].text();
    cluster.kubectl(retry.strip_prefix("kubectl ").with_context(|| format!("not a kubectl command: {retry}"))?)?;
    cluster.wait_until(PLAN, AGENTS, "is complete and healthy", |plan| {
        plan.is("Complete") && plan.is(SCHEDULABLE) && plan.is(HEALTHY)
    })?;
    let report = wait_for_report(&cluster, "is no longer held", |report| report["held"] != true)?;
    assert_eq!(report["history"].find("reason", TAINT), &incident);
    Ok(())
}

fn taint_events(cluster: &Cluster) -> Result<Vec<Value>> {
    let mut events = events(cluster)?;
    events.retain(|event| event["reason"] == TAINT && event["regarding"]["name"].text().contains(AGENTS));
    Ok(events)
}
