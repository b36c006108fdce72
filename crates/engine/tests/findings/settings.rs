//! SUC's own settings, and the Plans that Rancher manages.

use planwatch_engine::{Cause, Reason, Severity};
use serde_json::{Value, json};

use crate::cluster::Cluster;

const DEADLINE: &str = "SYSTEM_UPGRADE_JOB_ACTIVE_DEADLINE_SECONDS";

fn with_suc(cluster: Cluster, version: &str, env: &Value, data: &Value) -> Cluster {
    let image = format!("rancher/system-upgrade-controller:{version}");
    let suc = json!({"image": image, "env": env, "envFrom": [{"configMapRef": {"name": "env"}}]});
    cluster.patch(json!({
        "Deployment/suc": {"spec": {"template": {"spec": {"containers": [suc]}}}, "status": {"readyReplicas": 1}},
        "Answer/env": {"need": {"settings": {"namespace": "system-upgrade", "name": "env"}}, "answer": {"settings": data}},
    }))
}

#[test]
fn the_deadline_comes_from_env_then_the_config_map_then_sucs_default() {
    let deadline = |env: Value, data: Value| {
        let cluster = with_suc(Cluster::fixture(Reason::DeadlineTooShort), "v0.20.1", &env, &data);
        let Cause::DrainOutlastsJob { deadline, .. } = cluster.finding(Reason::DeadlineTooShort).cause else {
            panic!()
        };
        (deadline.seconds, deadline.is_assumed.0)
    };
    assert_eq!(deadline(json!([]), json!({})), (600, false));
    assert_eq!(deadline(json!([]), json!({DEADLINE: "soon"})), (600, false));
    assert_eq!(deadline(json!([]), json!({DEADLINE: "300"})), (300, false));
    assert_eq!(deadline(json!([{"name": DEADLINE, "value": "200"}]), json!({DEADLINE: "300"})), (200, false));
    assert_eq!(deadline(json!([]), json!({DEADLINE: "3000", format!("{DEADLINE}_MAX"): "100"})), (100, false));
    let secret = json!([{"name": DEADLINE, "valueFrom": {"secretKeyRef": {"name": "a", "key": "b"}}}]);
    assert_eq!(deadline(secret, json!({DEADLINE: "300"})), (900, true));
}

#[test]
fn a_windows_node_needs_a_kubectl_image_from_suc_0_19() {
    let windows = Cluster::healthy()
        .with("Plan/agents: {spec: {upgrade: {image: rancher/wins}}}")
        .with("Node/worker-1: {metadata: {labels: {kubernetes.io/os: windows}}}");
    let is_reported = |version, image: &str| {
        let data = json!({"SYSTEM_UPGRADE_JOB_KUBECTL_IMAGE_WINDOWS": image});
        let report = with_suc(windows.clone(), version, &json!([]), &data).report();
        report.all_findings().any(|found| found.cause == Cause::NoKubectlForWindows)
    };
    assert!(is_reported("v0.19.0", ""));
    assert!(!is_reported("v0.19.0", "kubectl:1") && !is_reported("v0.18.0", "") && !is_reported("latest", ""));
}

#[test]
fn the_kubectl_image_is_probed_before_any_job_unless_it_is_never_pulled() {
    let cordoning =
        Cluster::healthy().with("{Plan/agents: {spec: {cordon: true}}, Probes: {'a.example/kubectl:1': missing}}");
    let with_policy = |policy: &str| {
        let data = json!({"SYSTEM_UPGRADE_JOB_KUBECTL_IMAGE": "a.example/kubectl:1", "SYSTEM_UPGRADE_JOB_IMAGE_PULL_POLICY": policy});
        with_suc(cordoning.clone(), "v0.20.1", &json!([]), &data)
    };
    let found = with_policy("Always").finding(Reason::ImageNotFound);
    assert!(found.fixes[0].description.contains("SYSTEM_UPGRADE_JOB_KUBECTL_IMAGE"));
    assert!(!with_policy("Never").alarms().contains(&Reason::ImageNotFound));
}

#[test]
fn a_plan_of_ranchers_is_called_so_and_gets_no_patch() {
    let cluster =
        Cluster::fixture(Reason::OverlappingPlans).with("Plan/agents: {metadata: {labels: {rancher-managed: 'true'}}}");
    let overlap =
        |plan| cluster.plan(plan).findings.into_iter().find(|found| found.reason == Reason::OverlappingPlans).unwrap();
    assert_eq!(overlap("gpu").cause, Cause::AlsoUpgradedByRancher { plans: vec!["agents".into()], more: 0 });
    let fixes = overlap("agents").fixes;
    assert!(!fixes.is_empty() && fixes.iter().all(|fix| fix.patch.is_none()), "{fixes:?}");
}

#[test]
fn a_drain_that_may_not_get_pods_is_an_error_from_its_second_failure() {
    let refused = |namespace: &str, name: &str| {
        let access = json!({"accountNamespace": "system-upgrade", "account": "default", "right": "getPods", "namespace": namespace, "name": name});
        json!({"need": {"access": access}, "answer": {"allowed": false}})
    };
    let severity = |failed: i64| {
        let drain = json!({"name": "drain", "state": {"terminated": {"exitCode": 1}}});
        let cluster = Cluster::healthy().patch(json!({
            "live": true, "Plan/agents": {"spec": {"drain": {}}}, "AppPod/db-0": {}, "Job/apply": {"status": {"failed": failed}},
            "Pod/apply-1": {"status": {"phase": "Failed", "initContainerStatuses": [drain], "containerStatuses": []}},
            "Answer/all": refused("", ""), "Answer/shop": refused("shop", ""), "Answer/db": refused("shop", "db-0"),
        }));
        cluster.finding(Reason::RightsMissing).severity
    };
    assert_eq!([severity(1), severity(2)], [Severity::Warning, Severity::Error]);
}
