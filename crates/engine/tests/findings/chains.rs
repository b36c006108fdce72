//! Plans that wait for each other in `prepare`.

use planwatch_engine::{Cause, Caution, JobState, Options, Reason, Severity};
use serde_json::json;

use crate::cluster::Cluster;

/// Gives each waiting Plan a pool of one node.
fn waiting(cluster: Cluster, links: &[(&str, &str)]) -> Cluster {
    links.iter().fold(cluster, |cluster, (name, awaited)| {
        let prepare = json!({ "image": "rancher/k3s-upgrade", "args": ["prepare", awaited] });
        cluster.patch(json!({
            format!("Plan/{name}"): { "spec": { "prepare": prepare, "nodeSelector": { "matchLabels": { "pool": name } } } },
            format!("Node/{name}-1"): { "metadata": { "labels": { "pool": name } } },
        }))
    })
}

const CHAIN: [(&str, &str); 3] = [("edge", "gpu"), ("gpu", "agents"), ("agents", "servers")];

#[test]
fn a_plan_three_links_away_names_the_root_cause() {
    let edge = waiting(Cluster::fixture(Reason::PrepareBlocked), &CHAIN).plan("edge");
    let Cause::AwaitsBlockedPlan { plans, root, root_nodes } = &edge.findings[0].cause else { panic!("{edge:#?}") };
    assert_eq!(plans, &["gpu", "agents", "servers"]);
    assert!(root.reason() == Reason::UntoleratedTaint && root_nodes.0 == ["server-1"], "{edge:#?}");
    assert_eq!(edge.nodes[0].blocked_by, [Reason::PrepareBlocked]);
}

#[test]
fn curing_the_root_frees_the_whole_chain() {
    let report = waiting(Cluster::twin(Reason::PrepareBlocked), &CHAIN).report();
    assert_eq!(report.plans.iter().flat_map(|plan| &plan.findings).next(), None);
}

#[test]
fn the_wait_for_an_accepted_cause_is_accepted_too_and_still_stalls_the_forecast() {
    let options = Options { ignore: vec!["UntoleratedTaint".parse().unwrap()], ..Options::default() };
    let cluster = waiting(Cluster::fixture(Reason::PrepareBlocked), &CHAIN);
    let edge = |cluster: &Cluster| cluster.report_with(&options).plans.into_iter().find(|plan| plan.name == "edge");
    let accepted = edge(&cluster).unwrap();
    let wait = &accepted.findings[0];
    assert_eq!(
        (wait.reason, wait.severity, wait.accepted),
        (Reason::PrepareBlocked, Severity::Info, Some(Severity::Error))
    );
    assert_eq!(accepted.forecast, cluster.plan("edge").forecast);

    let broken = cluster.with("Node/gpu-1: {status: {conditions: [{type: Ready, status: 'False'}]}}");
    let wait = &edge(&broken).unwrap().findings[0];
    assert!(
        wait.is_error()
            && matches!(&wait.cause, Cause::AwaitsBlockedPlan { plans, root, .. } if plans == &["gpu"] && root.reason() == Reason::NodeUnavailable),
        "{wait:?}"
    );
}

#[test]
fn a_cycle_is_reported_to_its_members_and_to_a_plan_behind_it() {
    let cluster = waiting(
        Cluster::healthy().with("Server/server-1: {}"),
        &[("agents", "gpu"), ("gpu", "agents"), ("edge", "gpu")],
    );
    for (plan, cycle) in [("agents", ["agents", "gpu", "agents"]), ("gpu", ["gpu", "agents", "gpu"])] {
        let found = &cluster.plan(plan).findings[0];
        assert!(
            found.is_error() && matches!(&found.cause, Cause::AwaitsInCycle { plans } if plans == &cycle),
            "{found:?}"
        );
    }
    let behind = &cluster.plan("edge").findings[0];
    let Cause::AwaitsBlockedPlan { root, .. } = &behind.cause else { panic!("{behind:?}") };
    assert!(behind.is_error() && matches!(**root, Cause::AwaitsInCycle { .. }), "{behind:?}");
}

#[test]
fn a_version_that_no_plan_gives_the_servers_blocks_the_agents() {
    let cluster = Cluster::twin(Reason::PrepareBlocked).with("ServerPlan/servers: {spec: {version: v1.34.2+k3s1}}");
    let found = cluster.finding(Reason::PrepareBlocked);
    let Cause::AwaitsLaggingServers { version, servers, instead: Some((plan, Some(other))) } = &found.cause else {
        panic!("{found:?}")
    };
    assert!(servers == &["server-1"] && plan == "servers", "{found:?}");
    assert_eq!([version, other].map(ToString::to_string), ["v1.34.1+k3s1", "v1.34.2+k3s1"]);
}

const IN_PREPARE: &str =
    "{Job/apply: {}, Pod/apply-x: {status: {initContainerStatuses: [{name: prepare, state: {running: {}}}]}}}";

#[test]
fn a_server_that_counts_as_upgraded_and_has_had_time_to_restart_blocks_a_waiting_pod_with_its_old_kubelet() {
    let done = Cluster::twin(Reason::PrepareBlocked).with(
        "
ServerPlan/servers: {status: {latestHash: abc}}
Server/server-1: {metadata: {labels: {plan.upgrade.cattle.io/servers: abc}}}",
    );
    assert_eq!(done.alarms(), []);
    let found = done.clone().with(IN_PREPARE).finding(Reason::PrepareBlocked);
    assert!(
        matches!(&found.cause, Cause::AwaitsLaggingServers { instead: Some((plan, None)), .. } if plan == "servers"),
        "{found:?}"
    );
    let just_now = done.with(IN_PREPARE).with(
        "
Job/server:
  metadata: {labels: {upgrade.cattle.io/plan: servers, upgrade.cattle.io/node: server-1}}
  status: {conditions: [{type: Complete, status: 'True'}]}",
    );
    assert_eq!(just_now.alarms(), []);
    let failed = "Job/apply: {status: {conditions: [{type: Failed, status: 'True', reason: DeadlineExceeded}]}}";
    assert_eq!(just_now.with(failed).alarms(), [Reason::PrepareBlocked]);
}

#[test]
fn a_node_whose_pod_is_through_prepare_waits_no_more() {
    let through =
        "Pod/apply-x: {status: {initContainerStatuses: [{name: prepare, state: {terminated: {exitCode: 0}}}]}}";
    let cluster = Cluster::fixture(Reason::PrepareBlocked).with(IN_PREPARE).with(through).with("Node/worker-2: {}");
    assert_eq!(cluster.finding(Reason::PrepareBlocked).nodes, ["worker-2"]);
}

#[test]
fn a_fix_that_passes_over_a_server_says_that_the_agents_still_wait_for_it() {
    let dead = "Server/server-1: {status: {conditions: [{type: Ready, status: Unknown}]}}";
    let findings = Cluster::fixture(Reason::PrepareBlocked).with(dead).plan("servers").findings;
    let cautions: Vec<_> = findings.iter().flat_map(|found| &found.fixes).map(|fix| fix.caution.as_deref()).collect();
    let waits = Caution::StrandsPlan { server: "server-1".into(), plan: "agents".into() }.to_string();
    let waits = Some(&*waits);
    assert_eq!(cautions, [None, waits, waits], "the toleration, the selector and the disabled label");
}

#[test]
fn a_pod_in_prepare_is_stuck_only_if_the_wait_is_endless() {
    let state = |cluster: Cluster| cluster.with(IN_PREPARE).plan("agents").jobs[0].state;
    assert_eq!(state(Cluster::fixture(Reason::PrepareBlocked)), JobState::Stuck);
    assert_eq!(state(Cluster::twin(Reason::PrepareBlocked)), JobState::Running);
}

#[test]
fn a_job_whose_pod_vanished_in_an_endless_wait_is_blamed_on_the_wait() {
    let job = r#"{Job/apply: {status: {conditions: [{type: Failed, status: "True", reason: DeadlineExceeded}]}}}"#;
    let plan = Cluster::fixture(Reason::PrepareBlocked).with(job).plan("agents");
    assert_eq!(plan.jobs[0].cause, Some(Reason::PrepareBlocked));
    assert_eq!(plan.findings.iter().map(|finding| finding.reason).collect::<Vec<_>>(), [Reason::PrepareBlocked]);
    assert_eq!(Cluster::twin(Reason::PrepareBlocked).with(job).plan("agents").jobs[0].cause, Some(Reason::Unexplained));
}
