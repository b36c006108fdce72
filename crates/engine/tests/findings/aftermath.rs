//! Whether the cluster came back, and what is not the rollout's fault.

use planwatch_engine::{
    Aftermath, Answers, Cause, Caution, Key, Kind, Need, Options, RecordedRollout, Remembered, Scope, Standing,
};
use planwatch_engine::{Reason, Severity};
use serde_json::json;

use crate::cluster::Cluster;

fn lost_node() -> Cluster {
    Cluster::fixture(Reason::NodeDidNotReturn)
}

fn regressed() -> Cluster {
    Cluster::fixture(Reason::WorkloadRegressed)
}

/// A StatefulSet's status does not say when it was last ready.
fn database() -> Cluster {
    Cluster::twin(Reason::WorkloadRegressed).with(
        r#"
StatefulSet/db: {metadata: {namespace: shop}, status: {replicas: 1, currentRevision: a, updateRevision: a}}
AppPod/db-0:
  metadata: {creationTimestamp: "2026-01-01T11:48:10Z"}
  status: {conditions: [{type: Ready, status: "False", lastTransitionTime: "2026-01-01T11:50:00Z"}]}"#,
    )
}

fn standing(cluster: &Cluster) -> Standing {
    let options = Options { watching: true, following: true, ..Options::default() };
    cluster.report_with(&options).plans.pop().unwrap().standing.unwrap()
}

fn remembering(aftermath: &Aftermath) -> Answers {
    let rollout = json!({"version": "v", "hash": "h", "start": "2026-01-01T11:48:00Z", "end": "2026-01-01T11:50:00Z", "aftermath": aftermath});
    let rollout: RecordedRollout = serde_json::from_value(rollout).unwrap();
    let remembered = [(Key::new("system-upgrade", "agents"), Remembered { jobs: Vec::new(), rollout: Some(rollout) })];
    Answers { remembered: remembered.into(), ..Answers::default() }
}

fn severities(cluster: &Cluster, aftermath: &Aftermath, reason: Reason) -> Vec<Severity> {
    let report = cluster.report_given(&remembering(aftermath));
    report.all_findings().filter(|found| found.reason == reason).map(|found| found.severity).collect()
}

#[test]
fn a_node_that_its_upgrade_took_down_is_paused_for_and_never_skipped() {
    assert_eq!(lost_node().alarms(), [Reason::NodeDidNotReturn]);
    let fixes = lost_node().finding(Reason::NodeDidNotReturn).fixes;
    assert_eq!(fixes[0].patch, Some(json!({"spec": {"concurrency": 0}})));
    assert!(fixes.iter().filter_map(|fix| fix.command.as_ref()).all(|command| !command.contains("disabled")));
    assert_eq!(lost_node().plan("agents").jobs[0].cause, Some(Reason::NodeDidNotReturn));
}

#[test]
fn a_node_that_goes_down_in_its_drain_is_not_restarting() {
    let draining = Cluster::twin(Reason::NodeDidNotReturn)
        .with("Pod/apply-x: {status: {containerStatuses: null, initContainerStatuses: [{name: drain, state: {running: {}}}]}}");
    assert_eq!(draining.alarms(), [Reason::NodeUnavailable]);
}

#[test]
fn a_node_that_goes_down_just_after_its_job_counts_and_one_that_does_so_later_does_not() {
    let down_at = |time: &str| {
        let ready = json!([{"type": "Ready", "status": "Unknown", "lastTransitionTime": time}]);
        let job = r#"{metadata: {creationTimestamp: "2026-01-01T11:30:00Z"}, status: {conditions: [{type: Complete, status: "True", lastTransitionTime: "2026-01-01T11:40:00Z"}]}}"#;
        Cluster::twin(Reason::WorkloadRegressed)
            .with(&format!("Job/apply: {job}"))
            .patch(json!({"Node/worker-1": {"status": {"conditions": ready}}}))
    };
    assert_eq!(down_at("2026-01-01T11:41:00Z").alarms(), [Reason::NodeDidNotReturn]);
    assert!(!standing(&down_at("2026-01-01T11:41:00Z")).is_done);
    assert_eq!(down_at("2026-01-01T11:50:00Z").alarms(), []);
}

#[test]
fn a_lost_node_is_remembered_after_its_job_is_gone() {
    let noted = lost_node().plan("agents").aftermath;
    assert_eq!(noted.nodes_down, ["worker-1"]);
    let later = lost_node().with("{Job/apply: null, Pod/apply-x: null}");
    assert_eq!(severities(&later, &noted, Reason::NodeDidNotReturn), [Severity::Error]);
    assert_eq!(severities(&later, &noted, Reason::NodeUnavailable), []);
}

#[test]
fn a_pause_is_no_mistake() {
    let paused = lost_node().with("Plan/agents: {spec: {concurrency: 0}}");
    assert_eq!(paused.alarms(), [Reason::NodeDidNotReturn]);
    assert_eq!(paused.finding(Reason::ZeroConcurrency).cause, Cause::Paused);
    assert!(paused.finding(Reason::NodeDidNotReturn).fixes.iter().all(|fix| fix.patch.is_none()));
}

#[test]
fn a_pause_warns_of_a_retry_only_where_a_job_has_failed_or_is_gone() {
    let noted = lost_node().plan("agents").aftermath;
    let caution = |patch: &str| {
        let report = lost_node().with(patch).report_given(&remembering(&noted));
        let lost = report.all_findings().find(|found| found.reason == Reason::NodeDidNotReturn).unwrap();
        lost.fixes[0].caution.clone().unwrap()
    };
    let (pauses, retries) =
        (Caution::OnlyPauses { concurrency: 1 }, Caution::WriteRetries { nodes: vec!["worker-1".into()] });
    assert_eq!(caution("{}"), pauses.to_string());
    let failed = "Job/apply: {status: {conditions: [{type: Failed, status: 'True'}]}}";
    for patch in [failed, "{Job/apply: null, Pod/apply-x: null}"] {
        assert_eq!(caution(patch), format!("{retries} {pauses}"), "{patch}");
    }
}

#[test]
fn the_pause_of_another_plan_names_the_owner_that_may_undo_it() {
    let cluster = lost_node().with(
        "
Node/gpu-1: {metadata: {labels: {pool: gpu}}}
Plan/gpu:
  metadata: {labels: {kustomize.toolkit.fluxcd.io/name: upgrades}}
  spec: {nodeSelector: {matchLabels: {pool: gpu}}}",
    );
    let fix = cluster.finding(Reason::NodeDidNotReturn).fixes.remove(1);
    let command =
        r#"kubectl -n system-upgrade patch plans.upgrade.cattle.io/gpu --type merge -p '{"spec":{"concurrency":0}}'"#;
    assert_eq!((fix.patch, fix.command.as_deref()), (None, Some(command)));
    let owned = Caution::Owned { owner: "Flux Kustomization upgrades".into() };
    assert_eq!(fix.caution, Some(format!("{} {owned}", Caution::OnlyPauses { concurrency: 1 })));
}

#[test]
fn a_rollout_is_not_done_while_what_it_moved_is_down() {
    let waiting = standing(&regressed());
    assert_eq!((waiting.is_done, &waiting.unready[..]), (false, &["Deployment shop/web".to_owned()][..]));
    assert_eq!(waiting.obstacles[0].reason, Reason::WorkloadRegressed);
    assert_eq!(standing(&Cluster::twin(Reason::WorkloadRegressed)).unready, [""; 0]);
    assert_eq!(standing(&Cluster::fixture(Reason::AddonFailed)).unready, ["chart traefik"]);
}

#[test]
fn failures_on_upgraded_nodes_alone_are_pointed_out_while_nodes_are_left() {
    let is_pointed_out = |cluster: &Cluster| {
        let found = cluster.finding(Reason::WorkloadRegressed);
        let Cause::WorkloadRegressed { only_on_upgraded_nodes, .. } = found.cause else { panic!("{found:?}") };
        (only_on_upgraded_nodes.0, found.fixes.iter().any(|fix| fix.patch.is_some()))
    };
    assert_eq!(is_pointed_out(&regressed()), (false, false));
    let halfway = regressed().with("Node/worker-2: {}");
    assert_eq!(is_pointed_out(&halfway), (true, true));
    assert_eq!(is_pointed_out(&halfway.with("AppPod/web-1-a: {spec: {nodeName: worker-2}}")), (false, true));
}

#[test]
fn what_the_rollout_did_not_break_is_not_blamed() {
    for (what, patch) in [
        (
            "redeployed",
            r#"Deployment/web: {status: {conditions: [{type: Progressing, status: "True", reason: ReplicaSetUpdated}, {type: Available, status: "False", lastTransitionTime: "2026-01-01T11:48:10Z"}]}}"#,
        ),
        (
            "broken later",
            r#"Deployment/web: {status: {conditions: [{type: Available, status: "False", lastTransitionTime: "2026-01-01T11:56:00Z"}]}}"#,
        ),
        ("never evicted", "Plan/agents: {spec: {drain: null}}"),
        (
            "still starting",
            r#"AppPod/web-1-a: {status: {conditions: [{type: Ready, status: "False", lastTransitionTime: "2026-01-01T11:58:00Z"}]}}"#,
        ),
    ] {
        assert_eq!(regressed().with(patch).alarms(), [], "{what}");
    }
}

#[test]
fn a_pod_that_waits_for_the_node_in_hand_has_not_regressed() {
    let unplaced =
        regressed().with("AppPod/web-1-a: {spec: {nodeName: null}, status: {phase: Pending, conditions: null}}");
    assert!(unplaced.alarms().contains(&Reason::WorkloadRegressed));
    let next =
        unplaced.with("{Plan/agents: {status: {applying: [worker-2]}}, Node/worker-2: {spec: {unschedulable: true}}}");
    assert!(!next.alarms().contains(&Reason::WorkloadRegressed));
}

#[test]
fn a_deployment_whose_pods_cannot_be_created_again_has_regressed() {
    let podless = regressed().with("{AppPod/web-1-a: null, Deployment/web: {status: {replicas: 0}}}");
    let mut answers = Answers::default();
    answers.by_need.insert(Need::List(Kind::Deployment, Scope::Cluster), planwatch_engine::Answer::Listed);
    assert_eq!(podless.report_given(&answers).plans[0].findings[0].reason, Reason::WorkloadRegressed);
}

#[test]
fn a_daemon_that_fails_when_its_node_is_upgraded_has_regressed() {
    let daemon = Cluster::twin(Reason::WorkloadRegressed).with(
        r#"
AppPod/cni-a:
  metadata: {creationTimestamp: "2025-12-01T00:00:00Z", ownerReferences: [{kind: DaemonSet, name: cni, controller: true}]}
  status: {conditions: [{type: Ready, status: "False", lastTransitionTime: "2026-01-01T11:49:00Z"}]}"#,
    );
    assert_eq!(daemon.finding(Reason::WorkloadRegressed).severity, Severity::Error);
    let earlier = daemon.with(r#"AppPod/cni-a: {status: {conditions: [{type: Ready, status: "False", lastTransitionTime: "2026-01-01T11:00:00Z"}]}}"#);
    assert_eq!(earlier.alarms(), []);
    assert_eq!(earlier.plan("agents").aftermath.unready_before, ["DaemonSet shop/cni"]);
}

#[test]
fn what_was_seen_at_the_start_decides_whether_a_statefulset_is_blamed() {
    let of = |cluster: &Cluster, aftermath: &Aftermath| severities(cluster, aftermath, Reason::WorkloadRegressed);
    let watched = Aftermath { is_watched_from_start: true, ..Aftermath::default() };
    assert_eq!(of(&database(), &Aftermath::default()), [Severity::Warning]);
    assert_eq!(of(&database(), &watched), [Severity::Error]);
    assert_eq!(of(&database().with("StatefulSet/db: {status: {updateRevision: b}}"), &watched), []);
    assert_eq!(of(&database(), &Aftermath { unready_before: vec!["StatefulSet shop/db".into()], ..watched }), []);
}

#[test]
fn the_pods_are_no_longer_read_once_the_rollout_has_settled() {
    let quiet = Cluster::twin(Reason::WorkloadRegressed).with("Plan/agents: {spec: {drain: null}}");
    let (pods, noted) = (Need::List(Kind::Pod, Scope::Cluster), quiet.plan("agents").aftermath);
    assert!(noted.is_settled && quiet.report().needs.contains(&pods));
    assert!(!quiet.report_given(&remembering(&noted)).needs.contains(&pods));
}

#[test]
fn a_users_own_chart_is_not_a_packaged_one() {
    let own = "AppPod/helm-install-traefik-x: {metadata: {labels: {helmcharts.helm.cattle.io/chart: shop}}}";
    assert_eq!(Cluster::fixture(Reason::AddonFailed).with(own).alarms(), []);
}

#[test]
fn a_node_that_a_deleted_plan_left_cordoned_is_reported_until_someone_else_cordons_it() {
    let left = Cluster::healthy().with(
        r#"
Node/worker-1: {spec: {unschedulable: true}}
PlanReport/os: {status: {deletions: [{deleted: "2026-01-01T11:00:00Z", nodesInProgress: [worker-1]}]}}"#,
    );
    assert_eq!(left.finding(Reason::NodeLeftCordoned).nodes, ["worker-1"]);
    let again = r#"Node/worker-1: {spec: {taints: [{key: node.kubernetes.io/unschedulable, effect: NoSchedule, timeAdded: "2026-01-01T11:30:00Z"}]}}"#;
    assert_eq!(left.with(again).alarms(), []);
}

#[test]
fn a_ready_server_without_a_vote_counts_against_quorum() {
    let member = json!({"metadata": {"labels": {"node-role.kubernetes.io/etcd": "true"}}});
    let three = Cluster::healthy()
        .patch(json!({"ServerPlan/servers": {}, "Server/a": member, "Server/b": member, "Server/c": member}));
    let voting = |status: &str| {
        three
            .clone()
            .patch(json!({"Server/a": {"status": {"conditions": [{"type": "EtcdIsVoter", "status": status}]}}}))
    };
    assert!(!voting("True").alarms().contains(&Reason::QuorumAtRisk));
    assert!(voting("False").alarms().contains(&Reason::QuorumAtRisk));
}
