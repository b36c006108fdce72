//! What the k3s and RKE2 images make of a version, and of `prepare`.

use planwatch_engine::{Cause, Reason, Severity};

use crate::cluster::Cluster;

const NONE: [Reason; 0] = [];

fn with_spec(spec: &str) -> Cluster {
    Cluster::healthy().with(&format!("Plan/agents: {{spec: {spec}}}"))
}

#[test]
fn a_version_that_can_be_no_tag_is_caught_and_respelled() {
    for version in ["v1.34.1", "1.34.1+k3s1", "v1.34.1+k3s", "v1.34.1+K3S1"] {
        let fixes = with_spec(&format!("{{version: {version}}}")).finding(Reason::PlatformMismatch).fixes;
        assert_eq!(fixes[0].patch.as_ref().unwrap()["spec"]["version"], "v1.34.1+k3s1", "{version}");
    }
    assert_eq!(with_spec("{version: stable}").alarms(), [Reason::PlatformMismatch]);
    for spec in [
        "{version: v1.34.1-k3s1}",
        "{version: v1.34.1-rc2+k3s1}",
        "{version: nightly, upgrade: {image: own/k3s-upgrade}}",
    ] {
        assert_eq!(with_spec(spec).alarms(), NONE, "{spec}");
    }
}

#[test]
fn a_channels_url_is_held_to_the_minor_version_that_it_names() {
    let channel =
        |last: &str| with_spec(&format!("{{version: null, channel: 'https://example.com/channels/{last}'}}")).alarms();
    assert_eq!(
        (channel("v1.32"), channel("v1.35-testing")),
        (vec![Reason::VersionDowngrade], vec![Reason::VersionSkip])
    );
    assert_eq!([channel("v1.33"), channel("v1.34"), channel("stable")], [NONE; 3]);
}

#[test]
fn rke2_installs_a_downgrade_that_k3s_refuses() {
    let rke2 = with_spec("{version: v1.32.1+rke2r1, upgrade: {image: rancher/rke2-upgrade}}")
        .with("Node/worker-1: {status: {nodeInfo: {kubeletVersion: v1.33.5+rke2r1}}}")
        .plan("agents");
    assert!(
        rke2.findings[0].is_error() && matches!(rke2.findings[0].cause, Cause::Downgrade { is_refused: false, .. })
    );
    assert_eq!((rke2.counts.blocked, with_spec("{version: v1.32.1+k3s1}").plan("agents").counts.blocked), (0, 1));
}

#[test]
fn k3s_refuses_a_build_from_an_earlier_month_and_an_unlisted_one_is_not_checked() {
    let lists_it =
        |cluster: Cluster| cluster.report().not_checked.iter().any(|entry| entry.check == "VersionDowngrade");
    assert!(!lists_it(Cluster::healthy()) && lists_it(with_spec("{version: v1.34.99+k3s1}")));
    let later = Cluster::healthy().with("Node/worker-1: {status: {nodeInfo: {kubeletVersion: v1.33.7+k3s1}}}");
    let found = later.finding(Reason::VersionDowngrade);
    assert!(matches!(found.cause, Cause::OlderBuild { .. }) && found.fixes[0].patch.is_some());
}

#[test]
fn an_agent_may_catch_up_and_is_ahead_only_for_a_while_if_a_plan_has_the_servers() {
    let lagging = Cluster::healthy().with("Node/worker-1: {status: {nodeInfo: {kubeletVersion: v1.32.9+k3s1}}}");
    assert_eq!((lagging.alarms(), lagging.with("Server/server-1: {}").alarms()), (vec![Reason::VersionSkip], vec![]));
    let side_by_side =
        Cluster::fixture(Reason::VersionSkew).with("ServerPlan/servers: {spec: {version: v1.34.1+k3s1}}");
    assert_eq!(side_by_side.finding(Reason::VersionSkew).severity, Severity::Info);
}

#[test]
fn prepare_needs_a_name_a_server_and_the_kubelets_spelling_of_the_version() {
    let sound = Cluster::twin(Reason::PrepareBlocked);
    let pinned = "{image: 'rancher/k3s-upgrade:v1.34.1-k3s1'}";
    let image = planwatch_cluster::Distribution::K3s;
    for (patch, cause) in [
        ("Plan/agents: {spec: {prepare: {args: [prepare]}}}".to_owned(), Cause::AwaitsNoPlan),
        ("Server/server-1: null".to_owned(), Cause::AwaitsWithoutServers),
        (
            format!("Plan/agents: {{spec: {{version: 1.34.1+k3s1, prepare: {pinned}, upgrade: {pinned}}}}}"),
            Cause::AwaitsMisspelledVersion { version: "1.34.1-k3s1".into(), image },
        ),
    ] {
        let found = sound.clone().with(&patch).finding(Reason::PrepareBlocked);
        assert!(found.is_error() && found.cause == cause, "{found:?}");
    }
}
