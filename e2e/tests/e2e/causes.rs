//! The causes other than a taint, one after another, as the live controller names them.

use anyhow::Result;
use planwatch_e2e::{
    Behaviour, Cluster, Controller, Kubelet, Options, Suc,
    api::{NODE, PLAN, REPORT},
    json::Json,
    objects::{HOSTNAME, NEW_VERSION, closed_window, plan, server, worker},
    planwatch,
};
use planwatch_engine::{Aside, Cause, Key, SucDown};
use serde_json::{Value, json};

use crate::support::{HEALTHY, SCHEDULABLE, TAINT, check_both_ways, set_tainted, start_controller, wait_for_event};

#[test]
fn the_controller_names_each_cause_accepts_what_it_is_told_to_and_says_what_it_may_not_read() -> Result<()> {
    let cluster = Cluster::start_with(Options { users: vec!["limited".into()], ..Options::default() })?;
    let (kubelet, _suc) = (Kubelet::start(&cluster)?, Suc::start(&cluster)?);
    let controller = start_controller(&cluster)?;
    causes_of_one_plan(&cluster, &kubelet)?;
    a_volume_that_does_not_mount(&cluster, &kubelet)?;
    causes_of_a_namespace(&cluster)?;
    drop(controller);
    an_accepted_finding_and_a_missing_right(&cluster)
}

/// These do not disturb each other, so they sit out the grace together.
fn causes_of_one_plan(cluster: &Cluster, kubelet: &Kubelet) -> Result<()> {
    // `prepare` also waits for the servers' version.
    let mut upgraded = server("server");
    upgraded["status"]["nodeInfo"]["kubeletVersion"] = json!(NEW_VERSION);
    cluster.add_nodes([upgraded])?;
    add_plan(cluster, "account", &json!({"serviceAccountName": "absent"}))?;
    add_plan(cluster, "class", &json!({"priorityClassName": "absent"}))?;
    for (name, awaited) in [("second", "account"), ("third", "second")] {
        let prepare = json!({"image": "rancher/k3s-upgrade", "args": ["prepare", awaited]});
        add_plan(cluster, name, &json!({"prepare": prepare}))?;
    }
    kubelet.set("budget", Behaviour::HoldDrain);
    add_plan(cluster, "budget", &json!({"drain": {}, "window": closed_window()}))?;
    add_plan(cluster, "full", &json!({"window": closed_window()}))?;
    cluster.api.patch(NODE, "full/status", &json!({"status": {"allocatable": {"pods": "1"}}}))?;
    cluster.kubectl("-n default create poddisruptionbudget database --selector app=budget --min-available 1")?;
    for name in ["budget", "full"] {
        deploy(cluster, "default", name, &json!({"app": name}))?;
        cluster.api.patch(PLAN, name, &json!({"spec": {"window": null}}))?;
    }

    expect_stuck(cluster, "account", "Admission", "ServiceAccountMissing", "absent")?;
    expect_stuck(cluster, "class", "Admission", "PriorityClassMissing", "absent")?;
    expect_stuck(cluster, "budget", "Drain", "DrainBlocked", "default/database")?;
    let full = Cause::NodeFull { resource: Some("pods".into()) };
    expect_stuck(cluster, "full", "Scheduling", "NodeFull", &full.to_string())?;
    let chained = Cause::AwaitsBlockedPlan {
        plans: vec!["second".into(), "account".into()],
        root: Cause::NoServiceAccount { account: Key::new("system-upgrade", "absent") }.into(),
        root_nodes: Aside(vec!["account".into()]),
    };
    expect(cluster, "third", "PrepareBlocked", &chained.to_string())?;

    cluster.kubectl("create serviceaccount absent")?;
    cluster.kubectl("create priorityclass absent --value 1")?;
    cluster.kubectl("-n default delete deployment full")?;
    cluster.kubectl("-n default delete poddisruptionbudget database")?;
    // The drain is still held: only reading the budgets again can clear this one.
    expect(cluster, "budget", "RollingOut", "")?;
    kubelet.set("budget", Behaviour::Succeed);
    ["account", "class", "second", "third", "budget", "full"].iter().try_for_each(|name| expect_done(cluster, name))
}

/// Only an Event about the pod shows this one.
fn a_volume_that_does_not_mount(cluster: &Cluster, kubelet: &Kubelet) -> Result<()> {
    kubelet.set("mount", Behaviour::FailMount);
    add_plan(cluster, "mount", &json!({}))?;
    cluster.wait_until(REPORT, "mount", "quotes the kubelet", |report| {
        report["status"]["findings"].find("reason", "Unexplained")["evidence"].text().contains("MountVolume")
    })?;
    kubelet.set("mount", Behaviour::Succeed);
    expect_done(cluster, "mount")
}

fn causes_of_a_namespace(cluster: &Cluster) -> Result<()> {
    cluster.kubectl("label namespace system-upgrade pod-security.kubernetes.io/enforce=baseline")?;
    add_plan(cluster, "security", &json!({}))?;
    expect_stuck(cluster, "security", "Admission", "PodSecurityViolation", "baseline")?;
    cluster.kubectl("label namespace system-upgrade pod-security.kubernetes.io/enforce-")?;
    expect_done(cluster, "security")?;

    cluster.kubectl("create quota no-pods --hard pods=0")?;
    cluster.kubectl("wait quota/no-pods --for jsonpath={.status.hard.pods}=0")?;
    add_plan(cluster, "quota", &json!({}))?;
    expect_stuck(cluster, "quota", "Admission", "PodRejected", "exceeded quota: no-pods")?;
    cluster.kubectl("delete quota no-pods")?;
    expect_done(cluster, "quota")?;

    add_plan(cluster, "suc", &json!({"window": closed_window()}))?;
    deploy(cluster, "system-upgrade", "suc", &json!({"upgrade.cattle.io/controller": "system-upgrade-controller"}))?;
    cluster.kubectl("scale deployment suc --replicas 0")?;
    let scaled = Cause::SucDown { deployment: Key::new("system-upgrade", "suc"), why: SucDown::ScaledToZero };
    expect(cluster, "suc", "ControllerUnavailable", &scaled.to_string())?;
    check_both_ways(cluster)?;
    cluster.kubectl("scale deployment suc --replicas 1")?;
    expect(cluster, "suc", "Healthy", "")
}

fn an_accepted_finding_and_a_missing_right(cluster: &Cluster) -> Result<()> {
    let groups = ["", "apps", "batch", "events.k8s.io", "apiextensions.k8s.io", "upgrade.cattle.io", "planwatch.dev"];
    let role = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "limited"},
                      "rules": [{"apiGroups": groups, "resources": ["*"], "verbs": ["*"]}]});
    cluster.apply(&role.to_string())?;
    cluster.kubectl("create clusterrolebinding limited --clusterrole limited --user limited")?;
    for name in ["accepted", "refused"] {
        add_plan(cluster, name, &json!({"window": closed_window()}))?;
        set_tainted(cluster, name, true)?;
    }
    add_plan(cluster, "unseen", &json!({"priorityClassName": "unseen", "drain": {}, "window": closed_window()}))?;
    let (kubeconfig, ignore) = (cluster.kubeconfig_for("limited")?, "UntoleratedTaint:system-upgrade/accepted");
    let _controller = Controller::spawn(cluster, &kubeconfig, &["--grace", "3s", "--ignore", ignore])?;

    expect(cluster, "refused", TAINT, "workload=monitoring")?;
    let plan = cluster.wait_until(PLAN, "accepted", "is healthy", |plan| plan.is(HEALTHY))?;
    assert_eq!(plan.condition(SCHEDULABLE)["status"], "False", "the verdict still tells the truth");
    let has_finding = |report: &Value| report["status"]["findings"].find("reason", TAINT)["severity"] == "info";
    cluster.wait_until(REPORT, "accepted", "keeps the finding as info", has_finding)?;

    let report = cluster.wait_until(REPORT, "unseen", "is written", |report| report["status"].is_object())?;
    let outcome = planwatch(&kubeconfig, &["check", "-o", "json", "--ignore", TAINT])?;
    assert_eq!(outcome.code, Some(0), "{outcome:?}");
    for said in [&report["status"], &serde_json::from_str(&outcome.stdout)?] {
        for (check, resource) in [("PriorityClassMissing", "priorityclasses"), ("DrainBlocked", "poddisruptionbudgets")]
        {
            assert!(said["notChecked"].find("check", check)["why"].text().contains(resource), "{said:#}");
        }
    }
    Ok(())
}

/// A node and a Plan for it alone, both called `name`.
fn add_plan(cluster: &Cluster, name: &str, spec: &Value) -> Result<()> {
    cluster.add_nodes([worker(name)])?;
    let mut plan = plan(name, &json!({"matchLabels": {HOSTNAME: name}}));
    for (field, value) in spec.as_object().into_iter().flatten() {
        plan["spec"][field] = value.clone();
    }
    cluster.api.create(PLAN, &plan).map(drop)
}

/// One ready pod on the node called `name`.
fn deploy(cluster: &Cluster, namespace: &str, name: &str, labels: &Value) -> Result<()> {
    let pod = json!({"nodeName": name, "containers": [{"name": "main", "image": "example.com/app"}]});
    let spec = json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}});
    let metadata = json!({"name": name, "namespace": namespace});
    cluster.apply(
        &json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec}).to_string(),
    )?;
    cluster.kubectl(&format!("-n {namespace} rollout status deployment/{name} --timeout 90s")).map(drop)
}

fn expect(cluster: &Cluster, name: &str, reason: &str, words: &str) -> Result<()> {
    let says = |plan: &Value| {
        plan.condition(HEALTHY)["reason"] == reason && plan.condition(HEALTHY)["message"].text().contains(words)
    };
    cluster.wait_until(PLAN, name, &format!("says {reason}: {words}"), says).map(drop)
}

fn expect_stuck(cluster: &Cluster, name: &str, step: &str, reason: &str, words: &str) -> Result<()> {
    expect(cluster, name, reason, words)?;
    cluster.wait_until(REPORT, name, &format!("has a Job stuck in {step}"), |report| {
        let job = &report["status"]["jobs"][0];
        job["state"] == "Stuck" && job["step"] == step && job["cause"] == reason
    })?;
    for kind in ["Plan", "Job"] {
        assert_eq!(wait_for_event(cluster, kind, reason)?["type"], "Warning");
    }
    check_both_ways(cluster)?;
    Ok(())
}

fn expect_done(cluster: &Cluster, name: &str) -> Result<()> {
    cluster.wait_until(PLAN, name, "is complete and healthy", |plan| plan.is("Complete") && plan.is(HEALTHY)).map(drop)
}
