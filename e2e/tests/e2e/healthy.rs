//! A normal upgrade is silent, however rough, and a node that stays down is not.

use anyhow::{Context, Result, ensure};
use planwatch_e2e::{
    Behaviour, Cluster, Controller, Kubelet, Suc,
    api::{NODE, PLAN, POD, REPORT},
    json::Json,
    objects::{NEW_VERSION, agent_plan, server, server_plan, worker},
    suc::hash_label,
};
use serde_json::{Value, json};

use crate::{
    replay::{PLANS, REPORTS, recording_cluster, versions},
    support::*,
};

const SERVERS: &str = "server-plan";
const LOST: &str = "NodeDidNotReturn";

#[test]
fn an_upgrade_with_reboots_a_failed_pod_and_restarts_of_suc_and_the_api_server_raises_no_alarm() -> Result<()> {
    let cluster = recording_cluster()?;
    let (kubelet, mut suc) = (Kubelet::start(&cluster)?, Suc::start(&cluster)?);
    // The default grace covers each reboot, and the Job controller's wait before it replaces a failed pod.
    let controller = Controller::start(&cluster, &[])?;
    begin(&cluster, &kubelet, &["server-1", "server-2"], &["worker-1", "worker-2"])?;

    for (turn, plan) in [SERVERS, SERVERS, AGENTS, AGENTS].into_iter().enumerate() {
        let (node, _) = reboot_next(&cluster, &kubelet, plan)?;
        let (code, report) = check_both_ways(&cluster)?;
        assert_eq!(code, 0, "{report:#}");
        if turn == 0 {
            cluster.restart_api_server(|| Ok(()))?;
            controller.wait_until_ready(&cluster)?;
        } else if turn == 1 {
            drop(suc);
            suc = Suc::start(&cluster)?;
        } else if turn == 2 {
            // No Job covers the other worker, so only the grace keeps this quiet.
            let other = other_worker(&node);
            kubelet.set(other, Behaviour::Dead);
            wait_for_report(&cluster, "has noticed", |report| clock(report, other).is_object())?;
            kubelet.set(other, Behaviour::Hold);
        }
        kubelet.set(&node, if turn == 3 { Behaviour::FailOnce } else { Behaviour::Succeed });
        cluster.wait_until(NODE, &node, "is upgraded", |node| node.label(&hash_label(plan)).is_some())?;
    }

    for plan in [SERVERS, AGENTS] {
        cluster.wait_until(PLAN, plan, "is complete", |plan| plan.is("Complete") && plan.is(HEALTHY))?;
        let report =
            cluster.wait_until(REPORT, plan, "has seen it all", |report| report["status"]["nodes"]["upgraded"] == 2)?;
        assert_eq!(report["status"]["history"], json!([]));
    }
    assert!(cluster.api.list(NODE)?.iter().all(|node| node["status"]["nodeInfo"]["kubeletVersion"] == NEW_VERSION));
    assert_eq!(cluster.api.list(POD)?.iter().filter(|pod| pod["status"]["phase"] == "Failed").count(), 1);
    assert_silent_so_far(&cluster)
}

#[test]
fn a_node_that_never_comes_back_is_reported_after_the_grace_and_still_once_its_pod_is_evicted() -> Result<()> {
    let cluster = recording_cluster()?;
    let (kubelet, _suc) = (Kubelet::start(&cluster)?, Suc::start(&cluster)?);
    let _controller = start_controller(&cluster)?;
    begin(&cluster, &kubelet, &["server-1"], &["worker-1", "worker-2"])?;
    kubelet.set("server-1", Behaviour::Succeed);
    cluster.wait_until(PLAN, SERVERS, "is complete", |plan| plan.is("Complete"))?;
    assert_silent_so_far(&cluster)?;
    let before = jiff::Timestamp::now();
    let (lost, pod) = reboot_next(&cluster, &kubelet, AGENTS)?;
    let report = wait_for_report(&cluster, "names the lost node", |report| report["diagnosis"] == LOST)?;
    assert!(jiff::Timestamp::now().duration_since(before).as_secs() >= 3, "it did not wait for the grace");
    assert_eq!(report["findings"].find("reason", LOST)["nodes"], json!([lost]));

    // What the taint eviction controller does when the pod's toleration runs out.
    cluster.api.delete(POD, &pod)?;
    // A node that stops later and is reported shows that the eviction has been seen.
    let other = other_worker(&lost);
    kubelet.set(other, Behaviour::Dead);
    let is_named = |report: &Value| report["findings"].find("reason", "NodeUnavailable").is_object();
    let report = wait_for_report(&cluster, "names the other node", is_named)?;
    assert_eq!(report["findings"].find("reason", "NodeUnavailable")["nodes"], json!([other]));
    assert_eq!(report["diagnosis"], LOST);
    let plan = cluster.wait_until(PLAN, AGENTS, "names the lost node", |plan| {
        plan.condition(HEALTHY)["message"].text().contains(&lost)
    })?;
    assert_eq!(plan.condition(HEALTHY)["status"], "False");
    assert_eq!(plan.condition(HEALTHY)["reason"], LOST);
    let event = wait_for_event(&cluster, "Job", LOST)?;
    assert_eq!(event["type"], "Warning");
    assert!(event["note"].text().contains(&lost), "{event:#}");
    assert!(cluster.api.get(PLAN, SERVERS)?.is(HEALTHY));
    assert_eq!(check_both_ways(&cluster)?.0, 1);
    Ok(())
}

/// The Plans of k3s's manual: servers are cordoned, and agents wait for them and are drained. Every upgrade is held.
fn begin(cluster: &Cluster, kubelet: &Kubelet, servers: &[&str], workers: &[&str]) -> Result<()> {
    for node in servers.iter().chain(workers) {
        kubelet.set(node, Behaviour::Hold);
    }
    cluster.add_nodes(servers.iter().map(|name| server(name)).chain(workers.iter().map(|name| worker(name))))?;
    let mut agents = agent_plan();
    agents["spec"]["prepare"] = json!({"image": "rancher/k3s-upgrade", "args": ["prepare", SERVERS]});
    agents["spec"]["drain"] = json!({"force": true});
    cluster.api.create(PLAN, &server_plan())?;
    cluster.api.create(PLAN, &agents)?;
    for plan in [SERVERS, AGENTS] {
        cluster.wait_until(PLAN, plan, "is judged healthy", |plan| plan.is(SCHEDULABLE) && plan.is(HEALTHY))?;
    }
    Ok(())
}

/// Stops the node on which the Plan's upgrade step runs, and gives its name and the pod's.
fn reboot_next(cluster: &Cluster, kubelet: &Kubelet, plan: &str) -> Result<(String, String)> {
    let pod = cluster.wait_for(&format!("{plan} upgrades a node"), || {
        let mut pods = cluster.api.select(POD, &hash_label(plan))?.into_iter();
        pods.find(|pod| pod["status"]["phase"] == "Running").context("no pod is running")
    })?;
    let node = pod["spec"]["nodeName"].text();
    kubelet.set(node, Behaviour::Dead);
    cluster.wait_until(NODE, node, "is cordoned, not Ready and tainted", |node| {
        let tainted = node["spec"]["taints"].find("effect", "NoExecute").is_object();
        node["spec"]["unschedulable"] == true && !node.is("Ready") && tainted
    })?;
    Ok((node.into(), pod.name().into()))
}

fn other_worker(node: &str) -> &'static str {
    if node == "worker-1" { "worker-2" } else { "worker-1" }
}

fn clock<'a>(report: &'a Value, node: &str) -> &'a Value {
    report["memory"]["grace"].find("node", node)
}

fn assert_silent_so_far(cluster: &Cluster) -> Result<()> {
    for plan in versions(cluster, PLANS)? {
        for condition in [SCHEDULABLE, HEALTHY].map(|kind| plan.condition(kind)) {
            ensure!(condition.is_null() || condition["status"] == "True", "{}: {condition}", plan.name());
        }
    }
    // The report goes on while the conditions are held.
    for report in versions(cluster, REPORTS)? {
        let findings = report["status"]["findings"].items();
        ensure!(findings.iter().all(|finding| finding["severity"] == "info"), "{}: {findings:?}", report.name());
    }
    let mut alarms = events(cluster)?;
    alarms.extend(cluster.api.within("default").list(planwatch_e2e::api::EVENT)?);
    alarms.retain(|event| event["type"] == "Warning" && event["reportingController"] == "planwatch.dev/planwatch");
    ensure!(alarms.is_empty(), "{alarms:#?}");
    Ok(())
}
