//! What a new version refuses, and its known risks.

use planwatch_cluster::Release;
use planwatch_engine::{Cause, Options, Purpose, Reason, Severity};
use planwatch_releases::Risk;
use serde_json::json;

use crate::cluster::Cluster;

fn step(from: &str, to: &str) -> Cluster {
    let image = if to.contains("rke2") { "rancher/rke2-upgrade" } else { "rancher/k3s-upgrade" };
    Cluster::healthy().patch(json!({
        "Plan/agents": null,
        "Node/worker-1": null,
        "Server/server-1": { "status": { "nodeInfo": { "kubeletVersion": from } } },
        "ServerPlan/servers": { "spec": { "version": to, "upgrade": { "image": image } } },
    }))
}

const MEMBER: &str = "Server/server-1: {metadata: {labels: {node-role.kubernetes.io/etcd: 'true'}}}";
const CHART: &str = "HelmChartConfig/traefik: {metadata: {namespace: kube-system}, \
    spec: {valuesContent: 'providers: {kubernetesIngressNginx: {password: hush}}'}}";

#[test]
fn every_risk_is_raised_only_by_its_step_and_only_where_the_cluster_is_exposed() {
    let old_system = "Server/server-1: {status: {nodeInfo: {osImage: Ubuntu 20.04.6 LTS}}}";
    let cases = [
        ("etcd-3.6", "v1.33.7+rke2r1", "v1.33.7+rke2r3", "v1.33.11+rke2r1", MEMBER),
        ("etcd-3.7", "v1.36.1+rke2r1", "v1.36.2+rke2r1", "v1.37.0+rke2r1", MEMBER),
        ("traefik-3", "v1.31.6+k3s1", "v1.32.2+k3s1", "v1.32.3+k3s1", CHART),
        ("traefik-chart-40", "v1.34.8+k3s1", "v1.34.9+k3s1", "v1.34.10+k3s1", CHART),
        ("cgroup-v1", "v1.34.4+k3s1", "v1.35.1+k3s1", "v1.35.2+k3s1", old_system),
    ];
    assert_eq!(cases.len(), Risk::all().len());
    for (id, from, safe, to, exposure) in cases {
        assert_eq!(step(from, to).with(exposure).finding(Reason::KnownRisk).cause, Cause::KnownRisk { id });
        for twin in [step(from, to), step(safe, to).with(exposure)] {
            assert!(!twin.alarms().contains(&Reason::KnownRisk), "{id}");
        }
    }
}

#[test]
fn ignoring_one_risk_leaves_the_others() {
    let severity = |rule: &str| {
        let options = Options { ignore: vec![rule.parse().unwrap()], ..Options::default() };
        Cluster::fixture(Reason::KnownRisk).report_with(&options).plans[0].findings[0].severity
    };
    assert_eq!((severity("KnownRisk/cgroup-v1"), severity("KnownRisk/etcd-3.6")), (Severity::Info, Severity::Warning));
}

#[test]
fn a_version_that_is_newer_than_the_data_does_not_pass() {
    assert!(step("v1.33.5+k3s1", "v1.34.1+k3s1").plan("servers").risks_passed.is_some());
    let report = step("v1.33.5+k3s1", "v1.33.99+k3s1").report();
    assert!(report.plans[0].risks_passed.is_none() && report.not_checked.iter().any(|own| own.check == "KnownRisk"));
}

#[test]
fn a_malformed_annotation_and_unlisted_snapshots_are_not_checked() {
    let cluster = step("v1.33.8+k3s1", "v1.34.4+k3s1")
        .with(MEMBER)
        .with("Server/server-1: {metadata: {annotations: {k3s.io/node-args: '[1'}}}");
    assert_eq!(cluster.alarms(), []);
    for check in ["ConfigurationRefused", "NoRecentBackup"] {
        assert!(cluster.report().not_checked.iter().any(|entry| entry.check == check), "{check}");
    }
}

#[test]
fn a_charts_values_are_not_kept() {
    let objects = Cluster::healthy().with(CHART).snapshot();
    assert_eq!(objects.chart_configs.values().next().unwrap().spec.values_content, "kubernetesIngressNginx:\n");
}

#[test]
fn a_skip_lists_the_route_and_a_minor_downgrade_points_to_a_snapshot() {
    let fixes = step("v1.32.3+rke2r1", "v1.34.1+rke2r1").with(MEMBER).finding(Reason::VersionSkip).fixes;
    let stops = ["v1.32.13+rke2r1", "v1.33.13+rke2r2", "v1.34.1+rke2r1"].map(|stop| Release::parse(stop).unwrap());
    assert_eq!(fixes[0].description, Purpose::FollowRoute(stops.into()).to_string());
    let fixes = step("v1.34.1+k3s1", "v1.33.5+k3s1").finding(Reason::VersionDowngrade).fixes;
    assert!(fixes.iter().any(|fix| fix.description == Purpose::RestoreSnapshot.to_string()));
}
