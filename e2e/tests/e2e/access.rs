//! `RightsMissing`, held against the real authorizer and the real `kubectl drain`.

use anyhow::{Result, ensure};
use planwatch_e2e::{
    Cluster,
    api::{NODE, PLAN, POD, SERVICE_ACCOUNT},
    install::install,
    json::Json,
    objects::{agent_plan, worker},
    planwatch,
    suc::{ConditionList, install_crd},
};
use serde_json::{Value, json};

use crate::support::*;

const REASON: &str = "RightsMissing";
const ACCOUNT: &str = "--serviceaccount=system-upgrade:upgrader";

/// One node, and a Plan that runs as a `ServiceAccount` without rights.
fn start(spec: &Value) -> Result<Cluster> {
    let cluster = Cluster::start()?;
    install_crd(&cluster, ConditionList::Map)?;
    cluster.add_nodes([worker("worker-1")])?;
    cluster.api.create(SERVICE_ACCOUNT, &json!({"metadata": {"name": "upgrader"}}))?;
    let mut plan = agent_plan();
    plan["spec"]["serviceAccountName"] = json!("upgrader");
    cluster.api.create(PLAN, &plan)?;
    cluster.api.patch(PLAN, AGENTS, &json!({"spec": spec}))?;
    Ok(cluster)
}

fn finding(report: &Value) -> Value {
    let findings = report["plans"][0]["findings"].items();
    findings.iter().find(|found| found["reason"] == REASON).cloned().unwrap_or_default()
}

/// Waits until `check`, live and offline, names exactly these rights. None means no finding and nothing unchecked.
fn wait_for_missing(cluster: &Cluster, rights: &str) -> Result<Value> {
    cluster.wait_for(&format!("the missing rights are {rights:?}"), || {
        let report = check(cluster)?.1;
        let found = finding(&report);
        let granted = found["fixes"][0]["command"].text().matches("verbs").count();
        let is_named = found["message"].text().contains(rights) && granted == rights.split(", ").count();
        ensure!(if rights.is_empty() { !report.to_string().contains(REASON) } else { is_named }, "{report:#}");
        Ok(())
    })?;
    Ok(finding(&check_both_ways(cluster)?.1))
}

/// A pod that goes as soon as it is evicted, though no kubelet runs.
fn add_pod(cluster: &Cluster) -> Result<()> {
    let spec = json!({
        "nodeName": "worker-1", "terminationGracePeriodSeconds": 0, "containers": [{"name": "app", "image": "app"}],
    });
    cluster.api.create(POD, &json!({"metadata": {"name": "app"}, "spec": spec})).map(drop)
}

fn drain(cluster: &Cluster) -> Result<String> {
    cluster.kubectl("drain worker-1 --force --ignore-daemonsets --as=system:serviceaccount:system-upgrade:upgrader")
}

#[test]
fn the_printed_fix_lets_the_real_drain_through() -> Result<()> {
    let cluster = start(&json!({"drain": {"force": true}}))?;
    add_pod(&cluster)?;
    let found = wait_for_missing(&cluster, "get nodes, patch nodes, list pods, create pods/eviction, get pods")?;
    assert_eq!((found["severity"].text(), &found["nodes"]), ("error", &json!(["worker-1"])));
    assert!(drain(&cluster).is_err());
    cluster.shell(found["fixes"][0]["command"].text())?;
    wait_for_missing(&cluster, "")?;

    // A later fix adds to the first.
    let labels = json!({"app": "agent"});
    let pod = json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "agent", "image": "agent"}]}});
    let spec = json!({"selector": {"matchLabels": labels}, "template": pod});
    let daemons = json!({"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "agent"}, "spec": spec});
    cluster.apply(&daemons.to_string())?;
    let found = wait_for_missing(&cluster, "get daemonsets")?;
    assert!(drain(&cluster).is_err_and(|error| format!("{error:#}").contains("daemonsets")));
    cluster.shell(found["fixes"][0]["command"].text())?;
    wait_for_missing(&cluster, "")?;
    drain(&cluster)?;
    assert_eq!(cluster.api.get(POD, "app")?, Value::Null);
    Ok(())
}

#[test]
fn rights_by_name_by_namespace_and_by_group_count_and_a_refused_cordon_only_warns() -> Result<()> {
    let cluster = start(&json!({"drain": {"force": true}}))?;
    add_pod(&cluster)?;
    for command in [
        "create clusterrole see --verb=get --resource=nodes --resource-name=worker-1".into(),
        format!("create clusterrolebinding see --clusterrole=see {ACCOUNT}"),
        "create clusterrole find --verb=list --resource=pods".into(),
        "create clusterrolebinding find --clusterrole=find --group=system:serviceaccounts:system-upgrade".into(),
        "create role evict --verb=get,create --resource=pods,pods/eviction".into(),
        format!("create rolebinding evict --role=evict {ACCOUNT}"),
    ] {
        cluster.kubectl(&command)?;
    }
    let found = wait_for_missing(&cluster, "patch nodes")?;
    assert_eq!(found["severity"], "warning");
    drain(&cluster)?;
    assert_eq!(cluster.api.get(NODE, "worker-1")?["spec"]["unschedulable"], Value::Null);

    add_pod(&cluster)?;
    cluster.api.patch(PLAN, AGENTS, &json!({"spec": {"drain": {"disableEviction": true}}}))?;
    assert_eq!(wait_for_missing(&cluster, "patch nodes, delete pods")?["severity"], "error");

    cluster.api.delete(SERVICE_ACCOUNT, "upgrader")?;
    let report = check_both_ways(&cluster)?.1;
    assert!(report.to_string().contains("ServiceAccountMissing") && finding(&report).is_null(), "{report:#}");
    Ok(())
}

#[test]
fn a_snapshot_can_judge_an_edit_that_adds_steps() -> Result<()> {
    let cluster = start(&json!({"cordon": false}))?;
    add_pod(&cluster)?;
    wait_for_missing(&cluster, "")?;
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("cluster.yaml"), planwatch(&cluster.kubeconfig(), &["snapshot"])?.stdout)?;
    let mut edit = agent_plan();
    edit["spec"]["serviceAccountName"] = json!("upgrader");
    edit["spec"]["drain"] = json!({"force": true});
    edit["spec"]["prepare"] = json!({"image": "rancher/k3s-upgrade", "args": ["prepare", AGENTS]});
    std::fs::write(folder.path().join("edit.yaml"), edit.to_string())?;
    let judge = || report(&cluster, &["check", "--offline", "-f", &folder.path().to_string_lossy()]);
    let all = "get plans, list nodes, get nodes, patch nodes, list pods, create pods/eviction, get pods";
    let found = finding(&judge()?.1);
    assert!(found["message"].text().contains(all) && found["severity"] == "error", "{found:#}");

    let binding = cluster
        .kubectl(&format!("create clusterrolebinding new --clusterrole=new {ACCOUNT} --dry-run=client -o yaml"))?;
    std::fs::write(folder.path().join("binding.yaml"), binding)?;
    assert_eq!(finding(&judge()?.1)["severity"], "warning");
    Ok(())
}

#[test]
fn the_controller_names_the_right_and_without_its_own_role_says_that_it_cannot() -> Result<()> {
    let cluster = start(&json!({}))?;
    let installed = install(&cluster)?;
    let controller = start_as_shipped(&cluster, &installed)?;
    wait_for_report(&cluster, "names the right", |report| report["diagnosis"] == REASON)?;
    drop(controller);

    cluster.kubectl("delete clusterrolebinding planwatch-reviews")?;
    let _controller = start_as_shipped(&cluster, &installed)?;
    wait_for_report(&cluster, "says what it cannot check", |report| {
        let is_it = |entry: &Value| entry["check"] == REASON && entry["why"].text().contains("subjectaccessreviews");
        report["notChecked"].items().iter().any(is_it)
    })
    .map(drop)
}
