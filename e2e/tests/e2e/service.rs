//! The controller as a process: starting early, stopping, and getting past what is broken.

use anyhow::{Result, ensure};
use planwatch_e2e::{
    Cluster, Controller, Options,
    api::{PLAN, REPORT},
    json::Json,
    objects::{agent_plan, monitor, plan},
    suc::{ConditionList, install_crd},
};
use serde_json::json;

use crate::support::*;

fn wait_for_log(cluster: &Cluster, controller: &Controller, text: &str) -> Result<()> {
    cluster.wait_for(&format!("planwatch logs {text:?}"), || {
        ensure!(controller.log()?.to_lowercase().contains(&text.to_lowercase()), "no such line");
        Ok(())
    })
}

#[test]
fn it_waits_for_its_crds_sees_past_a_plan_that_does_not_decode_and_stops_cleanly() -> Result<()> {
    let cluster = Cluster::start_with(Options { report_crd: false, ..Options::default() })?;
    let controller = Controller::spawn(&cluster, &cluster.kubeconfig(), &[])?;
    wait_for_log(&cluster, &controller, "waiting for the Plan CRD")?;
    assert_eq!(controller.get("/healthz")?.0, 200);
    assert_eq!(controller.get("/readyz")?.0, 503);

    install_crd(&cluster, ConditionList::Map)?;
    cluster.add_nodes([monitor("monitor-1")])?;
    let mut garbled = plan("a-garbled-plan", &json!({}));
    garbled["spec"]["tolerations"] = json!("all of them");
    cluster.api.create(PLAN, &garbled)?;
    cluster.api.create(PLAN, &agent_plan())?;

    let (code, report) = check_both_ways(&cluster)?;
    assert_eq!(code, 1);
    assert!(report["plans"].find("name", AGENTS)["findings"].find("reason", TAINT).is_object(), "{report:#}");
    assert!(report.to_string().contains("a-garbled-plan"), "{report:#}");

    cluster.install_report_crd()?;
    controller.wait_until_ready(&cluster)?;
    // SUC serves no Plan beside one that it cannot decode, so that is the root cause of both.
    wait_for_verdict(&cluster, AGENTS, "InvalidPlan")?;
    wait_for_report(&cluster, "has the incident", |report| report["history"].find("reason", TAINT).is_object())?;
    assert!(!cluster.api.get(PLAN, "a-garbled-plan")?.is(HEALTHY));
    assert_eq!(controller.terminate()?.code(), Some(0));
    Ok(())
}

#[test]
fn refused_writes_are_retried_and_a_restart_of_the_api_server_is_survived() -> Result<()> {
    let cluster = Cluster::start_with(Options { users: vec!["planwatch".into()], ..Options::default() })?;
    install_crd(&cluster, ConditionList::Map)?;
    cluster.add_nodes([monitor("monitor-1")])?;
    cluster.api.create(PLAN, &agent_plan())?;
    cluster.kubectl("create clusterrole reader --verb get,list,watch --resource '*.*'")?;
    cluster.kubectl("create clusterrolebinding reader --clusterrole reader --user planwatch")?;
    let controller = Controller::spawn(&cluster, &cluster.kubeconfig_for("planwatch")?, &[])?;
    wait_for_log(&cluster, &controller, "forbidden")?;
    assert!(cluster.api.get(PLAN, AGENTS)?.condition(SCHEDULABLE).is_null());

    cluster.kubectl("create clusterrolebinding writer --clusterrole cluster-admin --user planwatch")?;
    wait_for_verdict(&cluster, AGENTS, TAINT)?;
    wait_for_event(&cluster, "Plan", TAINT)?;
    wait_for_report(&cluster, "has the incident", |report| report["history"][0]["reason"] == TAINT)?;

    cluster.restart_api_server(|| {
        assert_eq!(controller.get("/healthz")?.0, 200);
        Ok(())
    })?;
    set_tainted(&cluster, "monitor-1", false)?;
    wait_for_verdict(&cluster, AGENTS, "AllNodesSchedulable").map(drop)
}

#[test]
fn forty_plans_that_are_due_at_once_share_a_few_connections_and_raise_no_warning() -> Result<()> {
    const PLANS: usize = 40;
    let cluster = Cluster::start()?;
    install_crd(&cluster, ConditionList::Map)?;
    cluster.add_nodes([monitor("monitor-1")])?;
    for index in 0..PLANS {
        cluster.api.create(PLAN, &plan(&format!("plan-{index}"), &json!({})))?;
    }
    let controller = start_controller(&cluster)?;
    cluster.wait_for("every Plan has a report", || {
        let reports = cluster.api.list(REPORT)?;
        ensure!(reports.iter().filter(|report| report["status"].is_object()).count() == PLANS);
        Ok(())
    })?;
    // With a connection for each Plan there are about 70, and without about 30.
    let open = std::fs::read_dir(format!("/proc/{}/fd", controller.pid()))?.count();
    assert!(open < 50, "{open} descriptors are open");
    let log = controller.log()?;
    assert!(!log.contains("WARN"), "{log}");
    Ok(())
}
