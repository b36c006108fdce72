//! The core story, in terms that hold for every Kubernetes and SUC in `make test-versions`.

use anyhow::{Context, Result, ensure};
use planwatch_e2e::{
    Cluster, Controller, Kubelet, Suc,
    api::{JOB, PLAN, POD},
    json::{Json, now},
    objects::{agent_plan, monitor, worker},
    suc::Settings,
};
use planwatch_engine::{Aside, Cause};
use serde_json::json;

use crate::support::{
    AGENTS, HEALTHY, SCHEDULABLE, TAINT, agent_jobs, check_both_ways, pass_sentinel, set_tainted, wait_for_event,
    wait_for_report, wait_for_verdict,
};

#[test]
fn a_taint_is_named_on_the_plan_and_the_job_until_the_offered_fix_ends_the_rollout() -> Result<()> {
    let cluster = Cluster::start()?;
    let settings = Settings { deadline_seconds: 10, ..Settings::default() };
    let (_kubelet, suc) = (Kubelet::start(&cluster)?, Suc::start_with(&cluster, settings)?);
    let controller = Controller::start(&cluster, &["--grace", "30s", "--plan-columns=true"])?;
    cluster.add_nodes([monitor("monitor-1")])?;
    let mut plan = agent_plan();
    plan["spec"]["prepare"].take();
    cluster.api.create(PLAN, &plan)?;

    wait_for_verdict(&cluster, AGENTS, TAINT)?;
    wait_for_event(&cluster, "Plan", TAINT)?;
    wait_for_event(&cluster, "Job", TAINT)?;
    // The Job controller of 1.21 can lose its timer when SUC replaces a paused Job, and then looks only on a change.
    cluster.wait_for("the Job passes its deadline", || {
        let touch = json!({"metadata": {"annotations": {"touched": now()}}});
        let job = cluster.api.patch(JOB, agent_jobs(&cluster)?.first().context("there is no Job")?.name(), &touch)?;
        ensure!(job.is("Failed"), "{}", job["status"]);
        Ok(())
    })?;
    let failed = wait_for_report(&cluster, "has the failed Job", |report| report["jobs"][0]["state"] == "Failed")?;
    assert_eq!(failed["jobs"][0]["cause"], TAINT);
    cluster.wait_for("the pod is gone", || cluster.api.list(POD)?.is_empty().then_some(()).context("it is there"))?;
    let (code, report) = check_both_ways(&cluster)?;
    assert_eq!((code, &report["plans"][0]["jobs"][0]["cause"]), (1, &json!(TAINT)));

    // Each verdict is a write while the failed Job exists, and none may replace it.
    let job = agent_jobs(&cluster)?[0]["metadata"]["uid"].clone();
    let untolerated = |by_job| {
        let taints = vec!["workload=monitoring:NoSchedule".into()];
        Cause::Untolerated { taints, by_job: Aside(by_job), near_misses: Aside::default() }.to_string()
    };
    set_tainted(&cluster, "monitor-1", false)?;
    wait_for_report(&cluster, "keeps the cause", |report| {
        report["findings"][0]["reason"] == TAINT && report["findings"][0]["message"].text().contains(&untolerated(true))
    })?;
    set_tainted(&cluster, "monitor-1", true)?;
    cluster.wait_until(PLAN, AGENTS, "blames the Plan", |plan| {
        plan.condition(HEALTHY)["message"].text().contains(&untolerated(false))
    })?;
    assert_eq!(agent_jobs(&cluster)?[0]["metadata"]["uid"], job);

    drop(suc);
    let _suc = Suc::start_with(&cluster, Settings::default())?;
    cluster.wait_for("the columns are back", || {
        let table = cluster.kubectl("get plans")?;
        ensure!(table.contains("DIAGNOSIS") && table.contains(TAINT), "{table}");
        Ok(())
    })?;

    cluster.shell(report["plans"][0]["findings"][0]["fixes"][0]["command"].text())?;
    cluster.add_nodes([worker("worker-1")])?;
    let done = wait_for_report(&cluster, "is upgraded", |report| {
        report["nodes"]["upgraded"] == 2 && report["diagnosis"] == "Healthy"
    })?;
    let incident = done["history"].find("reason", TAINT);
    assert!(incident["resolved"].is_string() && incident["jobs"].items().len() == 1, "{done:#}");
    assert_eq!(done["history"].items().len(), 1, "{done:#}");
    cluster.wait_until(PLAN, AGENTS, "has SUC's conditions and ours", |plan| {
        ["LatestResolved", SCHEDULABLE, HEALTHY].iter().all(|kind| plan.is(kind))
    })?;

    // Up to v0.14 SUC answers each write with its own, so a writer that answered in turn would never stop.
    let writes = || anyhow::Ok(controller.log()?.lines().filter(|line| line.contains(AGENTS)).count());
    let before = writes()?;
    pass_sentinel(&cluster)?;
    assert_eq!(writes()?, before);
    Ok(())
}
