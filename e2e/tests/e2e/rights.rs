//! What planwatch can and cannot do under the `ServiceAccount` of each shipped manifest.

use anyhow::{Context, Result, ensure};
use planwatch_e2e::{
    Cluster, Controller, Kubelet, Options, Suc,
    api::{Api, CRD, EVENT, JOB, Kind, NAMESPACES, NODE, PLAN, POD, REPORT},
    install::{has_policies, install, install_from, shipped},
    json::Json,
    objects::{agent_plan, monitor, monitoring_taint, server},
    suc::PLAN_CRD,
};
use serde_json::{Value, json};

use crate::support::*;

pub const ROLE: Kind = Kind::global("/apis/rbac.authorization.k8s.io/v1", "clusterroles");
const SECRET: Kind = Kind::namespaced("/api/v1", "secrets");
const CONFIG_MAP: Kind = Kind::namespaced("/api/v1", "configmaps");
const BY_RBAC: &str = "\"system:serviceaccount:planwatch:planwatch\" cannot";

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(answer: Result<T>, why: &str) {
    let answer = answer.map_err(|error| format!("{error:#}"));
    assert!(answer.as_ref().is_err_and(|error| error.contains(why)), "expected {why}, got {answer:?}");
}

fn missing_rights(report: &Value) -> Vec<&str> {
    let whys = report["notChecked"].items().iter().map(|entry| entry["why"].text());
    whys.filter(|why| why.contains("missing permission")).collect()
}

#[track_caller]
fn assert_wants_for_nothing(controller: &Controller, report: &Value) -> Result<()> {
    assert_eq!(missing_rights(report), [""; 0]);
    let log = controller.log()?;
    assert!(!log.contains("orbidden") && !log.contains("denied") && !log.contains("missing permission"), "{log}");
    Ok(())
}

/// Two servers, of which one has drifted, and an agent that its Plan does not tolerate.
fn add_troubled_nodes(cluster: &Cluster) -> Result<()> {
    let mut drifted = server("server-2");
    drifted["spec"]["taints"] = json!([monitoring_taint()]);
    cluster.add_nodes([server("server-1"), drifted, monitor("monitor-1")])
}

fn wait_for_node_event(cluster: &Cluster) -> Result<()> {
    cluster.wait_for("a Node has an Event", || {
        let events = cluster.api.within("default").list(EVENT)?;
        let is_it = |event: &Value| event["reason"] == "TaintDrift" && event["regarding"]["kind"] == "Node";
        events.iter().any(is_it).then_some(()).context("none")
    })
}

#[test]
fn the_service_account_can_do_its_work_and_nothing_else() -> Result<()> {
    let cluster = Cluster::start()?;
    let _kubelet = Kubelet::start(&cluster)?;
    let _suc = Suc::start(&cluster)?;
    let installed = install(&cluster)?;
    let controller = start_as_shipped(&cluster, &installed)?;
    add_troubled_nodes(&cluster)?;
    cluster.api.create(PLAN, &agent_plan())?;

    let report = wait_for_report(&cluster, "has a stuck Job", |report| report["jobs"][0]["cause"] == TAINT)?;
    wait_for_verdict(&cluster, AGENTS, TAINT)?;
    wait_for_event(&cluster, "Plan", TAINT)?;
    wait_for_event(&cluster, "Job", TAINT)?;
    wait_for_node_event(&cluster)?;
    cluster.api.delete(REPORT, AGENTS)?;
    wait_for_report(&cluster, "is back", |report| report["diagnosis"] == TAINT)?;
    let confined = has_policies(&cluster)?;
    cluster.wait_for("the columns are there if the right can be confined", || {
        let table = cluster.kubectl("get plans")?;
        ensure!(table.contains("DIAGNOSIS") == confined, "{table}");
        Ok(())
    })?;
    assert_wants_for_nothing(&controller, &report)?;
    assert_pod_runs_restricted(&cluster, confined)?;

    let own = Api::connect(&installed.kubeconfig)?;
    assert_roles_refuse(&own, report["jobs"][0]["name"].text());
    cluster
        .kubectl(&format!("apply -k {}", shlex::try_quote(&shipped("config/components/logs").to_string_lossy())?))?;
    cluster.wait_for("the role for logs is in force", || own.get(POD, "any/log"))?;
    assert_refused(own.within("planwatch").get(POD, "any/log"), BY_RBAC);
    if confined {
        assert_status_is_confined(&cluster, &own)?;
        assert_crd_is_confined(&cluster, &own)
    } else {
        assert_refused(own.patch(CRD, PLAN_CRD, &json!({})), BY_RBAC);
        Ok(())
    }
}

fn assert_pod_runs_restricted(cluster: &Cluster, enforced: bool) -> Result<()> {
    let home = cluster.api.within("planwatch");
    cluster.wait_for("planwatch's pod is admitted and bound", || {
        let pods = home.list(POD)?;
        pods.iter().any(|pod| pod["spec"]["nodeName"].is_string()).then_some(()).context("no such pod")
    })?;
    if enforced {
        let spec = json!({"serviceAccountName": "planwatch", "containers": [{"name": "plain", "image": "plain"}]});
        assert_refused(home.create(POD, &json!({"metadata": {"name": "plain"}, "spec": spec})), "restricted:latest");
    }
    Ok(())
}

fn assert_roles_refuse(own: &Api, job: &str) {
    assert_refused(own.list(SECRET), BY_RBAC);
    assert_refused(own.list(CONFIG_MAP), BY_RBAC);
    assert_refused(own.get(CONFIG_MAP, "kube-root-ca.crt"), BY_RBAC);
    assert!(own.get(CONFIG_MAP, "default-controller-env").is_ok());
    assert_refused(own.within("planwatch").get(SECRET, "any"), BY_RBAC);
    assert_refused(own.get(POD, "any/log"), BY_RBAC);
    for (kind, name) in [(NODE, "monitor-1"), (JOB, job), (PLAN, AGENTS), (POD, "any"), (ROLE, "planwatch-plans")] {
        let object = json!({"metadata": {"name": name}});
        assert_refused(own.create(kind, &object), BY_RBAC);
        assert_refused(own.patch(kind, name, &json!({"spec": {}})), BY_RBAC);
        assert_refused(own.replace(kind, name, &object), BY_RBAC);
        assert_refused(own.delete(kind, name), BY_RBAC);
    }
    assert_refused(own.patch(NODE, "monitor-1/status", &json!({})), BY_RBAC);
    assert_refused(own.patch(JOB, &format!("{job}/status"), &json!({})), BY_RBAC);
    assert_refused(own.patch(CRD, "planreports.planwatch.dev", &json!({})), BY_RBAC);
    assert_refused(own.delete(CRD, PLAN_CRD), BY_RBAC);
}

fn assert_status_is_confined(cluster: &Cluster, own: &Api) -> Result<()> {
    let (path, before) = (format!("{AGENTS}/status"), cluster.api.get(PLAN, AGENTS)?);
    for status in [
        json!({"applying": ["server-1"]}),
        json!({"applying": null}),
        json!({"latestVersion": "v0"}),
        json!({"latestHash": "0"}),
        Value::Null,
    ] {
        assert_refused(own.patch(PLAN, &path, &json!({"status": status})), "nothing in a Plan's status but conditions");
    }
    let conditions = before["status"]["conditions"].items();
    let mut forged = conditions.to_vec();
    forged.iter_mut().filter(|found| found["type"] == "Complete").for_each(|found| found["status"] = json!("True"));
    let added = [conditions, &[json!({"type": "Ready", "status": "True"})]].concat();
    for conditions in [json!(forged), json!(added), json!(conditions[1..]), Value::Null] {
        let patch = json!({"status": {"conditions": conditions}});
        assert_refused(own.patch(PLAN, &path, &patch), "no condition but NodesSchedulable and RolloutHealthy");
    }

    // The API server drops these from a write to the status.
    let after = own.patch(PLAN, &path, &json!({"spec": {"version": "v0"}, "metadata": {"labels": {"a": "b"}}}))?;
    assert_eq!((&after["spec"], after.label("a")), (&before["spec"], None));
    let status = json!({"status": {"latestVersion": "v0"}});
    cluster.api.patch(PLAN, &format!("{path}?dryRun=All"), &status).context("others are not confined").map(drop)
}

fn assert_crd_is_confined(cluster: &Cluster, own: &Api) -> Result<()> {
    let versions = cluster.api.get(CRD, PLAN_CRD)?["spec"]["versions"].take();
    let with = |edit: fn(&mut Value)| {
        let mut versions = versions.clone();
        edit(&mut versions[0]);
        json!({"spec": {"versions": versions}})
    };
    let mut second = versions[0].clone();
    (second["name"], second["storage"]) = (json!("v2"), json!(false));
    let defaulted = with(|version| {
        version["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]["channel"] =
            json!({"type": "string", "default": "https://example.com"});
    });
    for patch in [
        &defaulted,
        &with(|version| version["subresources"] = Value::Null),
        &with(|version| version["served"] = json!(false)),
        &json!({"spec": {"versions": [versions[0], second]}}),
        &json!({"spec": {"names": {"shortNames": ["other"]}}}),
        &json!({"metadata": {"labels": {"a": "b"}}}),
        &json!({"metadata": {"finalizers": ["example.com/stay"]}}),
    ] {
        assert_refused(own.patch(CRD, PLAN_CRD, patch), "nothing in a CRD but printer columns");
    }
    let renamed = with(|version| version["additionalPrinterColumns"][0]["name"] = json!("Other"));
    assert_refused(own.patch(CRD, PLAN_CRD, &renamed), "no printer column but Schedulable and Diagnosis");
    cluster.api.patch(CRD, &format!("{PLAN_CRD}?dryRun=All"), &defaulted).context("others are not confined").map(drop)
}

#[test]
fn a_read_right_that_is_taken_away_is_named_and_the_rest_goes_on() -> Result<()> {
    let cluster = Cluster::start()?;
    let _suc = Suc::start(&cluster)?;
    let installed = install(&cluster)?;
    let own = Api::connect(&installed.kubeconfig)?;
    // This role lists Deployments too.
    let mut rules = cluster.api.get(ROLE, "planwatch-rehearsal")?["rules"].items().to_vec();
    rules.retain(|rule| rule["apiGroups"] != json!(["apps"]));
    cluster.api.patch(ROLE, "planwatch-rehearsal", &json!({"rules": rules}))?;
    cluster.add_nodes([monitor("monitor-1")])?;
    // A right is missed only where a Plan makes a rule ask for it.
    cluster.kubectl("create priorityclass upgrades --value=1")?;
    let mut plan = windowed_plan();
    (plan["spec"]["priorityClassName"], plan["spec"]["drain"]) = (json!("upgrades"), json!({"force": true}));
    cluster.api.create(PLAN, &plan)?;
    let wait_until_refused = |path: &str| {
        cluster.wait_for("the right is gone", || own.send("GET", path, &Value::Null).err().context("allowed")).map(drop)
    };

    for (role, root, resource) in [
        ("planwatch-cluster", "api/v1", "nodes"),
        ("planwatch-cluster", "api/v1", "namespaces"),
        ("planwatch-cluster", "apis/scheduling.k8s.io/v1", "priorityclasses"),
        ("planwatch-plans", "apis/batch/v1", "jobs"),
        ("planwatch-plans", "apis/apps/v1", "deployments"),
        ("planwatch-plans", "api/v1", "events"),
        ("planwatch-plans", "api/v1", "serviceaccounts"),
        ("planwatch-pods", "apis/policy/v1", "poddisruptionbudgets"),
    ] {
        let whole = cluster.api.get(ROLE, role)?["rules"].take();
        let mut rules = whole.items().to_vec();
        for rule in rules.iter_mut().filter(|rule| rule["verbs"].items().contains(&json!("list"))) {
            rule["resources"] = rule["resources"].items().iter().filter(|name| *name != resource).cloned().collect();
        }
        rules.retain(|rule| !rule["resources"].items().is_empty());
        cluster.api.patch(ROLE, role, &json!({"rules": rules}))?;
        wait_until_refused(&format!("/{root}/{resource}"))?;

        let controller = start_as_shipped(&cluster, &installed)?;
        let names_it = |report: &Value| matches!(missing_rights(report)[..], [why] if why.contains(resource));
        let report = wait_for_report(&cluster, &format!("names the right to {resource} alone"), names_it)?;
        assert_eq!(report["schedulable"], if resource == "nodes" { "Unknown" } else { "False" }, "{report:#}");
        assert!(controller.terminate()?.success());
        cluster.api.patch(ROLE, role, &json!({"rules": whole}))?;
    }

    let mut rules = cluster.api.get(ROLE, "planwatch-cluster")?["rules"].take();
    let whole = rules.clone();
    for rule in rules.as_array_mut().into_iter().flatten() {
        if rule["resources"].items().contains(&json!("priorityclasses")) {
            rule["verbs"] = json!(["list"]);
        }
    }
    cluster.api.patch(ROLE, "planwatch-cluster", &json!({"rules": rules}))?;
    wait_until_refused("/apis/scheduling.k8s.io/v1/priorityclasses?watch=true&timeoutSeconds=1")?;
    let controller = start_as_shipped(&cluster, &installed)?;
    let names_it = |report: &Value| matches!(missing_rights(report)[..], [why] if why.contains("priorityclasses"));
    wait_for_report(&cluster, "names the right to watch what it may list", names_it)?;
    cluster.api.patch(ROLE, "planwatch-cluster", &json!({"rules": whole}))?;
    wait_for_report(&cluster, "has the right again", |report| missing_rights(report).is_empty())?;
    drop(controller);

    cluster.kubectl("delete clusterrolebinding planwatch-pods")?;
    wait_until_refused("/api/v1/pods")?;
    let controller = start_as_shipped(&cluster, &installed)?;
    wait_for_report(&cluster, "names the right to pods, and the taint", |report| {
        missing_rights(report).iter().any(|why| why.ends_with(" pods cluster-wide")) && report["diagnosis"] == TAINT
    })?;
    assert_a_refusal_ends_though_the_pod_is_unseen(&cluster)?;
    assert!(controller.terminate()?.success());

    // Without Plans there is no report to say it in.
    cluster.kubectl("delete clusterrolebinding planwatch-plans")?;
    wait_until_refused("/apis/upgrade.cattle.io/v1/plans")?;
    let controller = Controller::spawn(&cluster, &installed.kubeconfig, &[])?;
    cluster.wait_for("/readyz names the right to Plans", || {
        let (status, body) = controller.get("/readyz")?;
        ensure!(status == 503 && body.contains("missing permission to list and watch plans"), "{status} {body}");
        Ok(())
    })?;
    install(&cluster)?;
    controller.wait_until_ready(&cluster)
}

fn assert_a_refusal_ends_though_the_pod_is_unseen(cluster: &Cluster) -> Result<()> {
    cluster.kubectl("create quota none --hard=pods=0")?;
    let start = json!({"spec": {"window": null, "tolerations": [monitoring_taint()]}});
    cluster.api.patch(PLAN, AGENTS, &start)?;
    wait_for_report(cluster, "names the quota", |report| report["diagnosis"] == "PodRejected")?;
    cluster.kubectl("delete quota none")?;
    let report = wait_for_report(cluster, "has a running Job", |report| report["jobs"][0]["state"] == "Running")?;
    assert_eq!(report["jobs"][0]["step"], Value::Null);
    wait_for_report(cluster, "is healthy", |report| report["diagnosis"] == "RollingOut").map(drop)
}

#[test]
fn the_namespaced_install_serves_one_namespace_and_can_see_no_other_plans() -> Result<()> {
    let cluster = Cluster::start_with(Options { version: Some("1.34.3".into()), ..Options::default() })?;
    let _suc = Suc::start(&cluster)?;
    add_troubled_nodes(&cluster)?;
    cluster.api.create(NAMESPACES, &json!({"metadata": {"name": "other"}}))?;
    let (other, mut foreign) = (cluster.api.within("other"), windowed_plan());
    foreign["metadata"]["namespace"] = json!("other");
    let foreign = other.create(PLAN, &foreign)?;
    cluster.api.create(PLAN, &agent_plan())?;
    let installed = install_from(&cluster, "install-namespaced.yaml")?;
    let controller = start_as_shipped(&cluster, &installed)?;

    wait_for_verdict(&cluster, AGENTS, TAINT)?;
    wait_for_event(&cluster, "Job", TAINT)?;
    wait_for_node_event(&cluster)?;
    assert_wants_for_nothing(&controller, &cluster.api.get(REPORT, AGENTS)?["status"])?;
    assert_eq!((other.get(PLAN, AGENTS)?, other.get(REPORT, AGENTS)?), (foreign, Value::Null));
    let own = Api::connect(&installed.kubeconfig)?;
    assert_refused(own.within("other").list(PLAN), BY_RBAC);
    assert_refused(own.within("other").list(JOB), BY_RBAC);
    assert_refused(own.within("other").patch(PLAN, "agent-plan/status", &json!({})), BY_RBAC);
    assert_refused(own.patch(CRD, PLAN_CRD, &json!({})), BY_RBAC);
    assert_status_is_confined(&cluster, &own)?;

    // It still sees the upgrade pods of its own namespace.
    drop(controller);
    cluster.kubectl("delete clusterrolebinding planwatch-pods")?;
    cluster.wait_for("the right is gone", || own.within("").list(POD).err().context("allowed"))?;
    let _controller = start_as_shipped(&cluster, &installed)?;
    let report = wait_for_report(&cluster, "names the right", |report| !missing_rights(report).is_empty())?;
    assert_eq!((&report["diagnosis"], &report["jobs"][0]["cause"]), (&json!(TAINT), &json!(TAINT)));
    Ok(())
}

#[test]
fn the_installs_without_policies_hold_only_the_rights_that_they_admit_to() -> Result<()> {
    let cluster = Cluster::start()?;
    let _suc = Suc::start(&cluster)?;
    cluster.add_nodes([monitor("monitor-1")])?;
    cluster.api.create(PLAN, &windowed_plan())?;
    let installed = install_from(&cluster, "install-reports-only.yaml")?;
    let own = Api::connect(&installed.kubeconfig)?;
    let controller = start_as_shipped(&cluster, &installed)?;
    wait_for_event(&cluster, "Plan", TAINT)?;
    let report = wait_for_report(&cluster, "names the taint", |report| report["diagnosis"] == TAINT)?;
    assert_wants_for_nothing(&controller, &report)?;
    assert_eq!(cluster.api.get(PLAN, AGENTS)?.condition(SCHEDULABLE), &Value::Null);
    assert_refused(own.patch(PLAN, "agent-plan/status", &json!({})), BY_RBAC);
    drop(controller);

    let installed = install_from(&cluster, "install-unconfined.yaml")?;
    let _controller = start_as_shipped(&cluster, &installed)?;
    wait_for_verdict(&cluster, AGENTS, TAINT)?;
    assert_refused(own.patch(CRD, PLAN_CRD, &json!({})), BY_RBAC);
    let unconfined = own.patch(PLAN, "agent-plan/status?dryRun=All", &json!({"status": {"applying": ["any"]}}))?;
    assert_eq!(unconfined["status"]["applying"], json!(["any"]));
    Ok(())
}
