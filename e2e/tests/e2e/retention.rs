//! A PlanReport outlives its Plan, and the reports of earlier versions are migrated.

use anyhow::{Context, Result, ensure};
use planwatch_e2e::{
    Behaviour, Cluster, Kubelet, Suc,
    api::{CRD, PLAN, REPORT},
    install::{install, shipped},
    json::Json,
    objects::{agent_plan, monitor, monitoring_taint},
    planwatch,
    suc::{ConditionList, PLAN_CRD, install_crd},
};
use serde_json::{Value, json};

use crate::support::*;

/// In the channel URL of the fixture's Plan `channel`, as both its password and its token.
const SECRET: &str = "hunter2";

#[test]
fn history_tells_the_whole_story_of_a_plan_that_is_deleted_and_created_again() -> Result<()> {
    let cluster = Cluster::start()?;
    let (kubelet, suc) = (Kubelet::start(&cluster)?, Suc::start(&cluster)?);
    let _controller = start_as_shipped(&cluster, &install(&cluster)?)?;
    kubelet.set("monitor-1", Behaviour::Hold);
    cluster.add_nodes([monitor("monitor-1")])?;
    cluster.api.create(PLAN, &agent_plan())?;
    let stuck = wait_for_report(&cluster, "has a stuck Job", |report| report["jobs"][0]["state"] == "Stuck")?;
    let job = &stuck["jobs"][0]["name"];
    pass_deadline(&cluster, job.text())?;
    wait_for_report(&cluster, "has the cost", |report| report["history"].find("reason", TAINT)["jobs"][0] == *job)?;

    cluster.kubectl("delete plan agent-plan --cascade=foreground")?;
    let gone = wait_for_report(&cluster, "says that the Plan is gone", |report| report["diagnosis"] == "PlanDeleted")?;
    assert_eq!((&gone["findings"], &gone["jobs"]), (&json!([]), &json!([])));
    let table = planwatch(&cluster.kubeconfig(), &["history", AGENTS])?.stdout;
    assert!(table.contains("the Plan is deleted") && table.contains("History kept until"), "{table}");

    let mut fixed = agent_plan();
    fixed["spec"]["tolerations"] = json!([monitoring_taint()]);
    let uid = cluster.api.create(PLAN, &fixed)?["metadata"]["uid"].take();
    let plan =
        cluster.wait_until(PLAN, AGENTS, "is rolling out", |plan| plan.condition(HEALTHY)["reason"] == "RollingOut")?;
    assert!(plan.is(HEALTHY));
    let running = agent_jobs(&cluster)?;
    kubelet.set("monitor-1", Behaviour::Succeed);
    cluster.wait_until(PLAN, AGENTS, "is healthy", |plan| plan.condition(HEALTHY)["reason"] == "Healthy")?;
    let done = wait_for_report(&cluster, "has both rollouts", |report| report["rollouts"][1]["end"].is_string())?;
    assert_eq!((&done["planUid"], &done["history"]), (&uid, &gone["history"]));
    let uids = |jobs: &[Value]| jobs.iter().map(|job| job["metadata"]["uid"].clone()).collect::<Vec<_>>();
    assert_eq!(uids(&agent_jobs(&cluster)?), uids(&running), "a write of the conditions started a Job");

    let table = planwatch(&cluster.kubeconfig(), &["history"])?.stdout;
    let (before, after) = table.split_once("Plan deleted").with_context(|| table.clone())?;
    for words in ["cut short by the Plan's deletion", "error UntoleratedTaint", "1 failed Job", "Ended: the Plan was"] {
        assert!(before.contains(words), "no {words:?} before the deletion:\n{table}");
    }
    assert!(after.contains("Created again") && after.contains("finished"), "{table}");

    drop(suc);
    cluster.api.delete(CRD, PLAN_CRD)?;
    cluster.wait_until(CRD, PLAN_CRD, "is gone", Value::is_null)?;
    wait_for_report(&cluster, "says that the Plan is gone", |report| report["diagnosis"] == "PlanDeleted")?;
    let (code, history) = report(&cluster, &["history"])?;
    let plan = &history["plans"][0];
    assert_eq!((code, &plan["deleted"], plan["rollouts"].items().len()), (0, &json!(true), 2), "{history:#}");
    assert_eq!(plan["deletions"].items().len(), 2);
    Ok(())
}

/// Stores a status as a report with this metadata.
fn restore(cluster: &Cluster, metadata: &Value, status: &Value) -> Result<()> {
    let empty = json!({"apiVersion": "planwatch.dev/v1alpha1", "kind": "PlanReport", "metadata": metadata});
    let mut report = cluster.api.create(REPORT, &empty)?;
    report["status"] = status.clone();
    cluster.api.replace(REPORT, &format!("{}/status", report.name()), &report).map(drop)
}

#[test]
fn earlier_reports_lose_their_owner_and_their_credentials_and_expire_thirty_days_after_their_plan() -> Result<()> {
    let cluster = Cluster::start()?;
    install_crd(&cluster, ConditionList::Map)?;
    let text = std::fs::read_to_string(shipped("crates/controller/tests/fixtures/planreports-52d9d9c.json"))?;
    let fixture: Value = serde_json::from_str(&text)?;
    let mut status =
        fixture["items"].items().iter().find(|report| report.name() == "channel").context("no report")?["status"]
            .clone();
    ensure!(status["history"].to_string().contains(SECRET), "the fixture holds no secret");
    status["later"] = json!([{"url": format!("https://example.com/?token={SECRET}")}]);

    let plan = cluster.api.create(PLAN, &windowed_plan())?;
    let uid = &plan["metadata"]["uid"];
    let leak = json!({"type": HEALTHY, "status": "False", "reason": "PlanNotResolved", "message": status["message"]});
    cluster.api.patch(PLAN, "agent-plan/status", &json!({"status": {"conditions": [leak]}}))?;
    let owner =
        json!({"apiVersion": "upgrade.cattle.io/v1", "kind": "Plan", "name": AGENTS, "uid": uid, "controller": true});
    restore(&cluster, &json!({"name": AGENTS, "ownerReferences": [owner]}), &status)?;
    restore(&cluster, &json!({"name": "orphan"}), &status)?;
    // There are more of them than one page holds.
    for (name, days) in (0..25).map(|at| (format!("expired-{at}"), 31)).chain([("kept".into(), 29)]) {
        let deleted = jiff::Timestamp::now() - jiff::SignedDuration::from_hours(24 * days);
        status["deletions"] = json!([{"uid": "gone", "deleted": format!("{deleted:.0}")}]);
        restore(&cluster, &json!({"name": name}), &status)?;
    }
    for format in ["table", "wide", "json", "yaml"] {
        let printed = planwatch(&cluster.kubeconfig(), &["history", "-o", format])?.stdout;
        assert!(printed.contains("REDACTED") && !printed.contains(SECRET), "{printed}");
    }

    let _controller = start_as_shipped(&cluster, &install(&cluster)?)?;
    for at in 0..25 {
        cluster.wait_until(REPORT, &format!("expired-{at}"), "is deleted", Value::is_null)?;
    }
    for name in [AGENTS, "orphan", "kept"] {
        let report = cluster.wait_until(REPORT, name, "is migrated", |report| {
            report["metadata"]["ownerReferences"].items().is_empty() && !report.to_string().contains(SECRET)
        })?;
        assert_eq!(report["status"]["history"][0]["firstSeen"], status["history"][0]["firstSeen"], "{report:#}");
        assert_eq!(report["status"]["later"][0]["url"], "https://example.com/?REDACTED");
    }
    cluster.wait_until(PLAN, AGENTS, "has no secret in its conditions", |plan| !plan.to_string().contains(SECRET))?;
    let migrated = cluster.api.get(REPORT, AGENTS)?["status"].take();
    assert_eq!((&migrated["planUid"], &migrated["deletions"]), (uid, &Value::Null));
    assert_eq!(cluster.api.get(REPORT, "orphan")?["status"]["diagnosis"], "PlanDeleted");
    cluster.kubectl("delete plan agent-plan --cascade=foreground")?;
    wait_for_report(&cluster, "outlives its Plan", |report| report["diagnosis"] == "PlanDeleted").map(drop)
}
