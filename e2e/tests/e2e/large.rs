//! What the controller does when the cluster's pods are slow to list, or too many for its memory.

use anyhow::Result;
use planwatch_e2e::{
    Cluster, Controller, Kubelet, Suc,
    api::PLAN,
    json::Json,
    objects::worker,
    proxy::{Fault, Proxy},
};
use serde_json::{Value, json};

use crate::support::*;

const BLOCKED: &str = "DrainBlocked";

/// A Plan that waits for its window, and whose drain would stall.
fn start() -> Result<(Kubelet, Suc, Cluster)> {
    let cluster = Cluster::start()?;
    let (kubelet, suc) = (Kubelet::start(&cluster)?, Suc::start(&cluster)?);
    cluster.add_nodes(["worker-1", "worker-2"].map(worker))?;
    add_guarded_pod(&cluster)?;
    let mut plan = windowed_plan();
    plan["spec"]["drain"] = json!({"force": true});
    cluster.api.create(PLAN, &plan)?;
    Ok((kubelet, suc, cluster))
}

fn has(report: &Value, reason: &str) -> bool {
    report["findings"].items().iter().any(|finding| finding["reason"] == reason)
}

#[test]
fn pods_that_do_not_fit_in_memory_are_not_checked_and_the_other_checks_go_on() -> Result<()> {
    let (_kubelet, _suc, cluster) = &start()?;
    let controller = Controller::start(cluster, &["--grace=0s", "--memory-limit=1048576"])?;
    let report = wait_for_report(cluster, "has a verdict", |report| report["diagnosis"].is_string())?;
    let names_a_limit =
        |entry: &Value| entry["check"].text().contains(BLOCKED) && entry["why"].text().contains("128Mi");
    assert!(report["notChecked"].items().iter().any(names_a_limit) && !has(&report, BLOCKED), "{report:#}");
    set_tainted(cluster, "worker-2", true)?;
    wait_for_verdict(cluster, AGENTS, TAINT)?;

    drop(controller);
    let _controller = Controller::start(cluster, &["--grace=0s", "--memory-limit=1073741824"])?;
    let report = wait_for_report(cluster, "has rehearsed", |report| has(report, BLOCKED))?;
    assert!(!report["notChecked"].items().iter().any(names_a_limit), "{report:#}");
    Ok(())
}

#[test]
fn a_taint_is_reported_while_a_list_hangs_and_no_finding_is_lost_meanwhile() -> Result<()> {
    let (_kubelet, _suc, cluster) = &start()?;
    let first = Controller::start(cluster, &["--grace=0s"])?;
    wait_for_report(cluster, "has rehearsed", |report| has(report, BLOCKED))?;
    drop(first);

    let proxy = Proxy::start(cluster)?;
    proxy.inject(Fault::Delay, |call| call.is("GET", "/poddisruptionbudgets"));
    let flags = ["--grace=0s", "--request-timeout=10m"];
    let controller = Controller::spawn(cluster, &cluster.kubeconfig_through("proxied", &proxy.url)?, &flags)?;
    controller.wait_until_ready(cluster)?;
    set_tainted(cluster, "worker-2", true)?;
    wait_for_verdict(cluster, AGENTS, TAINT)?;
    let report = wait_for_report(cluster, "has the taint", |report| has(report, TAINT))?;
    assert!(has(&report, BLOCKED) && proxy.hits() == 1, "{report:#}");

    proxy.heal();
    set_tainted(cluster, "worker-2", false)?;
    wait_for_report(cluster, "has only the stall", |report| has(report, BLOCKED) && !has(report, TAINT)).map(drop)
}
