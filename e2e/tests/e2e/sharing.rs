//! Sharing the Plan and its CRD with SUC, and staying quiet.

use anyhow::{Result, ensure};
use planwatch_e2e::{
    Cluster, Controller, Suc,
    api::{CRD, NODE, PLAN, REPORT},
    json::Json,
    objects::{monitor, worker},
    suc::{ConditionList, PLAN_CRD, install_crd},
};
use serde_json::{Value, json};

use crate::support::*;

const WRITES: &str = "planwatch_writes_total";
const EVALUATIONS: &str = "planwatch_evaluations_total";
const HEARTBEATS: u64 = 100;

/// A blocked Plan on which SUC has nothing more to say until its window opens.
fn add_waiting_plan(cluster: &Cluster) -> Result<Value> {
    cluster.add_nodes([worker("worker-1"), monitor("monitor-1")])?;
    cluster.api.create(PLAN, &windowed_plan())?;
    cluster.wait_until(PLAN, AGENTS, "waits for its window", |plan| plan.condition("Complete")["reason"] == "Waiting")
}

fn wait_for_columns(cluster: &Cluster) -> Result<Value> {
    cluster.wait_until(CRD, PLAN_CRD, "has both columns once, before Message", |crd| {
        let columns = crd["spec"]["versions"][0]["additionalPrinterColumns"].items();
        let names = ["Image", "Channel", "Version", "Complete", "Schedulable", "Diagnosis", "Message", "Applying"];
        columns.iter().map(|column| column["name"].text()).eq(names)
    })
}

fn assert_only_our_conditions_were_added(before: &Value, after: &Value) {
    let (theirs, conditions) = (before["status"]["conditions"].items(), after["status"]["conditions"].items());
    let (kept, added) = conditions.split_at(theirs.len());
    assert_eq!(kept, theirs);
    assert_eq!(added.iter().map(|condition| &condition["type"]).collect::<Vec<_>>(), [SCHEDULABLE, HEALTHY]);
    for field in ["/spec", "/metadata/labels", "/metadata/annotations", "/metadata/finalizers", "/status/latestHash"] {
        assert_eq!(after.pointer(field), before.pointer(field), "{field}");
    }
}

#[test]
fn sucs_conditions_are_untouched_and_the_columns_return_when_its_crd_is_replaced() -> Result<()> {
    let cluster = Cluster::start()?;
    let suc = Suc::start(&cluster)?;
    let before = add_waiting_plan(&cluster)?;

    let bystander = Controller::start(&cluster, &["--plan-status=false", "--plan-columns=false"])?;
    wait_for_report(&cluster, "has the verdict", |report| report["diagnosis"] == TAINT)?;
    wait_for_event(&cluster, "Plan", TAINT)?;
    bystander.terminate()?;
    assert_eq!(cluster.api.get(PLAN, AGENTS)?, before);
    assert!(!cluster.kubectl("get plans")?.contains("DIAGNOSIS"));

    let _controller = start_controller(&cluster)?;
    assert_only_our_conditions_were_added(&before, &wait_for_verdict(&cluster, AGENTS, TAINT)?);
    let patched = wait_for_columns(&cluster)?;
    check_both_ways(&cluster)?;

    drop(suc);
    let _suc = Suc::start(&cluster)?;
    let again = wait_for_columns(&cluster)?;
    assert!(again["metadata"]["generation"].as_u64() > patched["metadata"]["generation"].as_u64());
    assert_eq!(again["spec"], patched["spec"]);

    install_crd(&cluster, ConditionList::Atomic)?;
    wait_for_columns(&cluster)?;
    set_tainted(&cluster, "monitor-1", false)?;
    assert_only_our_conditions_were_added(&before, &wait_for_verdict(&cluster, AGENTS, "AllNodesSchedulable")?);
    Ok(())
}

#[test]
fn node_heartbeats_cause_no_write() -> Result<()> {
    let cluster = Cluster::start()?;
    let _suc = Suc::start(&cluster)?;
    add_waiting_plan(&cluster)?;
    let controller = start_controller(&cluster)?;
    wait_for_verdict(&cluster, AGENTS, TAINT)?;
    wait_for_event(&cluster, "Plan", TAINT)?;
    wait_for_columns(&cluster)?;
    wait_for_report(&cluster, "is settled", |report| report["diagnosis"] == TAINT && report["held"] != true)?;
    evaluate_again(&cluster, &controller)?;

    let objects = || anyhow::Ok([cluster.api.get(PLAN, AGENTS)?, cluster.api.get(REPORT, AGENTS)?]);
    let (before, writes, evaluations) = (objects()?, controller.counter(WRITES)?, controller.counter(EVALUATIONS)?);
    for beat in 0..HEARTBEATS {
        let name = if beat % 2 == 0 { "worker-1" } else { "monitor-1" };
        let mut node = cluster.api.get(NODE, name)?;
        node["status"]["conditions"][0]["lastHeartbeatTime"] =
            json!(format!("2030-01-01T00:{:02}:{:02}Z", beat / 60, beat % 60));
        cluster.api.replace(NODE, &format!("{name}/status"), &node)?;
    }
    evaluate_again(&cluster, &controller)?;

    assert_eq!(controller.counter(WRITES)?, writes);
    assert!(controller.counter(EVALUATIONS)? - evaluations <= 3, "heartbeats were evaluated");
    assert_eq!(objects()?, before);
    Ok(())
}

/// Changes a label that no Plan reads. It follows all earlier changes through the same watch.
fn evaluate_again(cluster: &Cluster, controller: &Controller) -> Result<()> {
    let before = controller.counter(EVALUATIONS)?;
    cluster.api.patch(NODE, "worker-1", &json!({"metadata": {"labels": {"round": before.to_string()}}}))?;
    cluster.wait_for("the label is evaluated", || {
        ensure!(controller.counter(EVALUATIONS)? > before, "still {before} evaluations");
        Ok(())
    })
}
