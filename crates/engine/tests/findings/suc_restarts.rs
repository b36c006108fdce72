//! SUC's own pod goes down in a healthy upgrade, and comes back by itself.

use planwatch_engine::Reason;

use crate::cluster::Cluster;

const RUNNING: &str =
    "{Job/apply: {}, Pod/apply-x: {metadata: {ownerReferences: [{kind: Job, name: apply, controller: true}]}}}";
const DOWN: &str = "
Node/worker-1:
  spec: {taints: [{key: node.kubernetes.io/unreachable, effect: NoSchedule}]}
  status: {conditions: [{type: Ready, status: Unknown, lastTransitionTime: '2026-01-01T11:50:00Z'}]}";
const UNBOUND: &str = "Pod/suc-x: {spec: {nodeName: null}, status: {phase: Pending, containerStatuses: null}}";

/// SUC's pod is on worker-1, and has not been ready since that time.
fn unready_since(time: &str, container: &str) -> Cluster {
    Cluster::healthy().with(&format!(
        "
live: true
Deployment/suc:
  spec: {{selector: {{matchLabels: {{upgrade.cattle.io/controller: suc}}}}}}
  status: {{conditions: [{{type: Available, status: 'False', lastTransitionTime: '2026-01-01T{time}:00Z'}}]}}
Pod/suc-x:
  metadata: {{labels: {{job-name: null, upgrade.cattle.io/plan: null}}, ownerReferences: null}}
  status: {{containerStatuses: [{{name: suc, {container}}}]}}"
    ))
}

fn finished_at(time: &str) -> String {
    let done = format!("{{type: Complete, status: 'True', lastTransitionTime: '2026-01-01T{time}:00Z'}}");
    format!("Job/apply: {{status: {{conditions: [{done}]}}}}")
}

/// Whether `check` says so, and whether the controller starts its grace.
fn is_unavailable(cluster: &Cluster) -> (bool, bool) {
    let watched = cluster.watched().iter().any(|found| found.reason == Reason::ControllerUnavailable);
    (cluster.alarms().contains(&Reason::ControllerUnavailable), watched)
}

#[test]
fn a_node_that_is_down_counts_unless_an_upgrade_is_rebooting_it() {
    let bound = unready_since("11:50", "state: {running: {}}").with(DOWN);
    for cluster in [bound.clone(), bound.with(UNBOUND)] {
        assert_eq!(is_unavailable(&cluster), (true, true));
        let rebooting = cluster.with(RUNNING);
        assert_eq!((rebooting.alarms(), is_unavailable(&rebooting)), (vec![], (false, false)));
        let failed = rebooting.with("Job/apply: {status: {conditions: [{type: Failed, status: 'True'}]}}");
        assert_eq!(is_unavailable(&failed), (true, true));
    }
}

#[test]
fn a_pod_that_replaces_a_drained_one_gets_the_grace() {
    for place in ["{}", UNBOUND] {
        let since = |time| unready_since(time, "state: {waiting: {reason: ContainerCreating}}").with(place);
        assert_eq!(is_unavailable(&since("11:58")), (false, true));
        assert_eq!(is_unavailable(&since("11:50")), (true, true));
    }
}

#[test]
fn a_crash_counts_at_once_unless_an_upgrade_has_just_restarted_its_node_or_a_server() {
    let crashing = unready_since("11:59", "restartCount: 4, state: {waiting: {reason: CrashLoopBackOff}}");
    assert_eq!(is_unavailable(&crashing), (true, true));
    assert_eq!(is_unavailable(&crashing.clone().with(RUNNING)), (false, false));
    assert_eq!(is_unavailable(&crashing.clone().with(&finished_at("11:58"))), (false, false));
    assert_eq!(is_unavailable(&crashing.clone().with(&finished_at("11:50"))), (true, true));

    let elsewhere = crashing.with(RUNNING).with("{Node/other: {}, Pod/suc-x: {spec: {nodeName: other}}}");
    assert_eq!(is_unavailable(&elsewhere), (true, true));
    let server = "Node/worker-1: {metadata: {labels: {node-role.kubernetes.io/control-plane: 'true'}}}";
    assert_eq!(is_unavailable(&elsewhere.with(server)), (false, false));
}

#[test]
fn what_cannot_pass_by_itself_counts_in_the_middle_of_an_upgrade() {
    let upgrading = unready_since("11:59", "state: {waiting: {reason: ErrImagePull}}").with(RUNNING);
    let locked_out = upgrading.clone().with(UNBOUND).with("Node/worker-1: {spec: {unschedulable: true}}");
    let scaled = upgrading.clone().with("Deployment/suc: {spec: {replicas: 0}}");
    for cluster in [upgrading, locked_out, scaled] {
        assert_eq!(is_unavailable(&cluster), (true, true));
    }
}
