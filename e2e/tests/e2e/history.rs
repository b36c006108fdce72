//! `planwatch history`, once all else that could tell the story is gone.

use anyhow::{Context, Result, ensure};
use planwatch_e2e::{
    Behaviour, Cluster, Kubelet, Options, Suc,
    api::{EVENT, JOB, PLAN, POD},
    json::Json,
    objects::{NEW_VERSION, OLD_VERSION, agent_plan, monitor, monitoring_taint, worker},
    planwatch,
};
use serde_json::json;

use crate::support::*;

#[test]
fn the_story_outlives_the_jobs_the_pods_the_events_and_the_controller() -> Result<()> {
    let cluster = Cluster::start()?;
    let (kubelet, _suc) = (Kubelet::start(&cluster)?, Suc::start(&cluster)?);
    let controller = start_controller(&cluster)?;
    kubelet.set("worker-1", Behaviour::FailMount);
    cluster.add_nodes([worker("worker-1")])?;
    cluster.api.create(PLAN, &agent_plan())?;
    wait_for_report(&cluster, "has the mount's incident", |report| report["history"][0]["evidence"].is_string())?;
    cluster.add_nodes([monitor("monitor-1")])?;
    kubelet.set("worker-1", Behaviour::Succeed);
    let stuck = wait_for_report(&cluster, "has a stuck Job", |report| {
        report["jobs"].find("node", "monitor-1")["state"] == "Stuck"
    })?;
    let job = stuck["jobs"].find("node", "monitor-1").get("name").context("the Job has no name")?.text();
    pass_deadline(&cluster, job)?;
    wait_for_report(&cluster, "has the cost", |report| {
        report["history"].find("reason", TAINT)["jobs"] == json!([job])
    })?;
    cluster.api.patch(PLAN, AGENTS, &json!({"spec": {"tolerations": [monitoring_taint()]}}))?;
    wait_for_report(&cluster, "is over", |report| {
        report["rollouts"][0]["end"].is_string()
            && report["history"].items().iter().all(|own| own["resolved"].is_string())
    })?;
    let (_, before) = report(&cluster, &["history"])?;

    drop(controller);
    cluster.wait_for("the evidence is gone", || {
        cluster.kubectl("-n system-upgrade delete jobs,pods,events --all")?;
        for kind in [JOB, POD, EVENT] {
            ensure!(cluster.api.list(kind)?.is_empty(), "some is left");
        }
        Ok(())
    })?;
    let _controller = start_controller(&cluster)?;
    wait_for_report(&cluster, "has no Job", |report| report["jobs"] == json!([]))?;

    let (code, after) = report(&cluster, &["history", AGENTS])?;
    assert_eq!((code, &after), (0, &before));
    let (rollout, incidents) = (&after["plans"][0]["rollouts"][0], &after["plans"][0]["incidents"]);
    assert_eq!((rollout["version"].text(), rollout["nodes"].items().len()), (NEW_VERSION, 2));
    let (mount, taint) = (&incidents[0], incidents.find("reason", TAINT));
    assert!(mount["began"].text() < mount["firstSeen"].text() && mount["seconds"].as_i64() >= Some(3), "{mount:#}");
    assert_eq!((taint["version"].text(), taint["severity"].text()), (NEW_VERSION, "error"));

    let table = planwatch(&cluster.kubeconfig(), &["history"])?.stdout;
    let step = format!("rollout {OLD_VERSION} → {NEW_VERSION}   finished");
    let seen = format!("Seen: {}", &mount["evidence"].text()[..20]);
    let mut rest = &*table;
    for words in
        [&step, "Slowest: worker-1", &seen, "error UntoleratedTaint   monitor-1", "1 failed Job", "spec.tolerations"]
    {
        rest = rest.split_once(words).with_context(|| format!("no {words:?} in its place:\n{table}"))?.1;
    }
    Ok(())
}

#[test]
fn it_says_why_there_is_none() -> Result<()> {
    let cluster = Cluster::start_with(Options { report_crd: false, ..Options::default() })?;
    let _suc = Suc::start(&cluster)?;
    let refuses = |arguments: &[&str], why: &str| {
        cluster.wait_for(why, || {
            let outcome = planwatch(&cluster.kubeconfig(), arguments)?;
            ensure!(outcome.code == Some(2) && outcome.stderr.contains(why), "{outcome:?}");
            Ok(())
        })
    };
    refuses(&["history"], "no PlanReport CRD")?;
    cluster.install_report_crd()?;
    refuses(&["history"], "there is no Plan,")?;
    cluster.api.create(PLAN, &windowed_plan())?;
    refuses(&["history"], "no PlanReport for system-upgrade/agent-plan")?;
    refuses(&["history", "agents"], "there is no Plan agents")
}
