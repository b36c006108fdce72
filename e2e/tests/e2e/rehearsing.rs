//! The controller rehearses a Plan's drains before its window opens, under the shipped `ServiceAccount`.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use planwatch_e2e::{
    Behaviour, Cluster, Controller, Kubelet, Suc,
    api::{Api, DEPLOYMENT, Kind, NODE, PLAN, POD},
    install::install,
    json::Json,
    longhorn,
    objects::worker,
    planwatch,
    proxy::Proxy,
};
use serde_json::{Value, json};

use crate::support::*;

const BUDGET: Kind = Kind::namespaced("/apis/policy/v1", "poddisruptionbudgets");
const BLOCKED: &str = "DrainBlocked";
const WORKERS: [&str; 2] = ["worker-1", "worker-2"];
/// How long the controller keeps a list.
const PERIOD: Duration = Duration::from_secs(15);
/// How long it sleeps when nothing happens.
const IDLE: Duration = Duration::from_secs(5);

fn add_waiting_plan(cluster: &Cluster) -> Result<()> {
    cluster.add_nodes(WORKERS.map(worker))?;
    let mut plan = windowed_plan();
    plan["spec"]["drain"] = json!({"force": true});
    cluster.api.create(PLAN, &plan).map(drop)
}

/// Leaves a Deployment of two with one old pod and one that is starting, so that its budget allows nothing.
fn begin_rolling_update(cluster: &Cluster, kubelet: &Kubelet) -> Result<()> {
    let rolling = json!({"spec": {"strategy": {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}}});
    cluster.kubectl("create deployment web --image=example.com/web:1 --replicas=2")?;
    cluster.kubectl("create poddisruptionbudget web --selector=app=web --min-available=1")?;
    cluster.api.patch(DEPLOYMENT, "web", &rolling)?;
    cluster.wait_until(BUDGET, "web", "has a pod to spare", |budget| budget["status"]["disruptionsAllowed"] == 1)?;
    for node in WORKERS {
        kubelet.set(node, Behaviour::FailMount);
    }
    cluster.kubectl("set image deployment/web web=example.com/web:2")?;
    cluster.wait_for("one of two pods is starting", || {
        let pods = cluster.api.select(POD, "app=web")?;
        let is_starting = |pod: &Value| pod["status"]["phase"] == "Pending" && pod["spec"]["nodeName"].is_string();
        ensure!(pods.len() == 2 && pods.iter().any(is_starting));
        ensure!(cluster.api.get(BUDGET, "web")?["status"]["disruptionsAllowed"] == 0);
        Ok(())
    })
}

#[test]
fn a_plan_that_waits_for_its_window_turns_false_and_is_rehearsed_only_while_it_has_nodes_left() -> Result<()> {
    let cluster = Cluster::start()?;
    let (kubelet, _suc, proxy) = (Kubelet::start(&cluster)?, Suc::start(&cluster)?, Proxy::start(&cluster)?);
    let kubeconfig = cluster.kubeconfig_with("proxied", &proxy.url, &install(&cluster)?.token)?;
    let lists = |path: &str| proxy.answered().iter().filter(|(call, _)| call.is("GET", path) && !call.watch).count();
    add_waiting_plan(&cluster)?;
    begin_rolling_update(&cluster, &kubelet)?;

    // Without a grace, whatever it thinks of the rolling update is in its first report.
    let flags = ["--grace=0s", "--rehearse-every=0"];
    let (started, controller) = (Instant::now(), Controller::spawn(&cluster, &kubeconfig, &flags)?);
    let report = wait_for_report(&cluster, "has a verdict", |report| report["diagnosis"].is_string())?;
    assert!(report["diagnosis"] == "Healthy" && !report.to_string().contains(BLOCKED), "{report:#}");
    assert_eq!(lists("/poddisruptionbudgets"), 1, "it has rehearsed");

    for node in WORKERS {
        kubelet.set(node, Behaviour::Succeed);
    }
    cluster.kubectl("rollout status deployment/web")?;
    cluster.api.patch(BUDGET, "web", &json!({"spec": {"minAvailable": 2}}))?;
    let plan = cluster.wait_for("the Plan says that its drain is blocked", || {
        // Each change to a Node has it evaluate again, which must not have it list again.
        cluster.api.patch(
            NODE,
            WORKERS[0],
            &json!({"metadata": {"labels": {"churn": fastrand::u32(..).to_string()}}}),
        )?;
        Some(cluster.api.get(PLAN, AGENTS)?)
            .filter(|plan| plan.condition(HEALTHY)["reason"] == BLOCKED)
            .context("not yet")
    })?;
    let condition = plan.condition(HEALTHY);
    assert!(
        condition["status"] == "False" && condition["message"].text().contains("system-upgrade/web"),
        "{condition}"
    );
    assert_eq!(agent_jobs(&cluster)?, [Value::Null; 0], "the window is still closed");
    wait_for_event(&cluster, "Plan", BLOCKED)?;
    // One list starts the watch of SUC's own pods.
    let (listed, allowed) = (u64::try_from(lists("/api/v1/pods"))?, 2 + started.elapsed().as_secs() / PERIOD.as_secs());
    assert!(listed <= allowed, "{listed} lists of pods in {:?}", started.elapsed());

    cluster.api.delete(BUDGET, "web")?;
    cluster.api.patch(PLAN, AGENTS, &json!({"spec": {"window": null}}))?;
    wait_for_report(&cluster, "is done", |report| {
        report["nodes"]["upgraded"] == 2 && report["diagnosis"] == "Healthy"
    })?;
    let (done, before) = (Instant::now(), lists("/poddisruptionbudgets"));
    cluster.wait_for("another list would have been due", || {
        (done.elapsed() > PERIOD + IDLE).then_some(()).context("no")
    })?;
    // The pods are still listed, until what the rollout moved has settled.
    assert_eq!(lists("/poddisruptionbudgets"), before);
    assert!(controller.terminate()?.success());
    Ok(())
}

#[test]
fn a_budget_added_after_the_rollout_is_a_warning_until_it_is_fixed() -> Result<()> {
    let cluster = Cluster::start()?;
    let (_kubelet, _suc, installed) = (Kubelet::start(&cluster)?, Suc::start(&cluster)?, install(&cluster)?);
    let _controller = Controller::spawn(&cluster, &installed.kubeconfig, &["--grace=1s", "--rehearse-every=3s"])?;
    cluster.add_nodes(WORKERS.map(worker))?;
    cluster.api.create(PLAN, &draining_plan())?;
    let is_clear = |report: &Value| report["nodes"]["upgraded"] == 2 && report["findings"].items().is_empty();
    wait_for_report(&cluster, "is done", is_clear)?;

    add_guarded_pod(&cluster)?;
    let report = wait_for_report(&cluster, "warns", |report| report["findings"].find("reason", BLOCKED).is_object())?;
    let finding = report["findings"].find("reason", BLOCKED);
    assert!(finding["severity"] == "warning" && finding["message"].text().contains("system-upgrade/web"), "{report:#}");
    assert!(cluster.api.get(PLAN, AGENTS)?.is(HEALTHY));

    cluster.shell(finding["fixes"][0]["command"].text())?;
    let report = wait_for_report(&cluster, "is clear again", is_clear)?;
    assert!(!report["notChecked"].to_string().contains("permission to list"), "{report:#}");
    Ok(())
}

/// Gives worker-1 the only replica of a volume.
fn add_longhorn(cluster: &Cluster) -> Result<()> {
    longhorn::install_crds(cluster)?;
    for object in [
        json!({"apiVersion": "longhorn.io/v1beta2", "kind": "Replica", "metadata": {"name": "pvc-1-r-1"},
               "spec": {"volumeName": "pvc-1", "nodeID": WORKERS[0], "healthyAt": "2026-01-01T00:00:00Z", "failedAt": ""}}),
        json!({"apiVersion": "longhorn.io/v1beta2", "kind": "Setting", "metadata": {"name": "node-drain-policy"},
               "value": "block-if-contains-last-replica"}),
    ] {
        cluster.wait_for("Longhorn's kinds are served", || cluster.apply(&object.to_string()))?;
    }
    let label = "longhorn.io/component=instance-manager";
    let spec = json!({"spec": {"nodeName": WORKERS[0]}});
    cluster
        .kubectl(&format!("run instance-manager --image=example.com/longhorn --labels={label} --overrides='{spec}'"))?;
    cluster.kubectl(&format!("create poddisruptionbudget instance-manager --selector={label} --min-available=1"))?;
    cluster.wait_until(POD, "instance-manager", "runs", |pod| pod.is("Ready")).map(drop)
}

#[test]
fn longhorns_last_replica_is_named_under_the_role_for_rehearsals_and_not_checked_without_it() -> Result<()> {
    let cluster = Cluster::start()?;
    let (_kubelet, _suc, installed) = (Kubelet::start(&cluster)?, Suc::start(&cluster)?, install(&cluster)?);
    let own = Api::connect(&installed.kubeconfig)?;
    let may_list = |path: &str| own.send("GET", path, &Value::Null);
    add_waiting_plan(&cluster)?;
    for path in ["/api/v1/persistentvolumeclaims", "/apis/storage.k8s.io/v1/storageclasses", "/apis/apps/v1/daemonsets"]
    {
        cluster.wait_for("the role is in force", || may_list(path))?;
    }
    cluster.kubectl("delete clusterrolebinding planwatch-rehearsal")?;
    cluster.wait_for("the right is gone", || may_list("/api/v1/persistentvolumes").err().context("allowed"))?;
    let warnings = || planwatch(&installed.kubeconfig, &["snapshot"]).map(|saved| saved.stderr);
    let said = warnings()?;
    assert!(said.contains("persistentvolumes") && !said.contains("longhorn"), "without its CRDs: {said}");

    add_longhorn(&cluster)?;
    assert!(warnings()?.contains("missing permission to list replicas.longhorn.io"));
    let controller = start_as_shipped(&cluster, &installed)?;
    let names_it = |report: &Value| report["notChecked"].to_string().contains("list replicas.longhorn.io");
    assert_eq!(wait_for_report(&cluster, "names the right", names_it)?["diagnosis"], "Healthy");
    drop(controller);

    install(&cluster)?;
    cluster.wait_for("the right is back", || may_list("/apis/longhorn.io/v1beta2/replicas"))?;
    let _controller = start_as_shipped(&cluster, &installed)?;
    let report = wait_for_report(&cluster, "names the volume", |report| report["diagnosis"] == BLOCKED)?;
    let finding = report["findings"].find("reason", BLOCKED);
    assert!(finding["message"].text().contains("pvc-1") && !names_it(&report), "{report:#}");
    assert_eq!(check_both_ways(&cluster)?.0, 1);
    cluster.shell(finding["fixes"].items().last().context("no fix")?["command"].text())?;
    assert_eq!(check_both_ways(&cluster)?.0, 0);
    Ok(())
}
