//! States that are close to a fault, and where the line between them runs.

use planwatch_engine::{JobState, Reason};

use crate::cluster::Cluster;

const NONE: [Reason; 0] = [];

fn down_since(cluster: Cluster, time: &str) -> Cluster {
    let ready = format!("{{type: Ready, status: Unknown, lastTransitionTime: '2026-01-01T{time}Z'}}");
    cluster.with(&format!("Node/worker-1: {{status: {{conditions: [{ready}]}}}}"))
}

#[test]
fn a_node_that_its_upgrade_has_restarted_gets_five_minutes_even_without_a_live_pod() {
    let killed = Cluster::healthy().with(
        "{Job/apply: {}, Pod/apply-x: {status: {phase: Failed, containerStatuses: [{name: upgrade, state: {terminated: {exitCode: 143}}}]}}}",
    );
    let retried = killed.clone().with(
        "Pod/apply-y: {spec: {nodeName: null}, status: {phase: Pending, containerStatuses: [], conditions: [{type: PodScheduled, status: 'False'}]}}",
    );
    let complete = Cluster::healthy().with("Job/apply: {status: {conditions: [{type: Complete, status: 'True'}]}}");
    for cluster in [killed, retried, complete] {
        let restarting = down_since(cluster.clone(), "11:55:30");
        assert_eq!(restarting.alarms(), NONE);
        assert_ne!(restarting.plan("agents").jobs[0].state, JobState::Stuck);
        assert_eq!(down_since(cluster, "11:54:30").alarms(), [Reason::NodeUnavailable]);
    }
    let never_ran = Cluster::healthy().with("Job/apply: {}");
    assert_eq!(down_since(never_ran, "11:59:59").alarms(), [Reason::NodeUnavailable]);
}

#[test]
fn the_failure_of_a_job_that_still_exists_asks_no_retry_of_a_node_at_its_handover() {
    let cluster = Cluster::healthy().with(
        "
Node/worker-2: {}
Job/apply: {status: {conditions: [{type: Failed, status: 'True'}]}}
Plan/agents:
  spec: {concurrency: 2}
  status:
    latestHash: abc
    applying: [worker-1, worker-2]
    conditions: [{type: Complete, status: 'False', reason: JobFailed, message: Job system-upgrade/apply failed}]",
    );
    assert_eq!(cluster.alarms(), [Reason::Unexplained]);
    assert_eq!(cluster.with("Job/apply: null").alarms(), [Reason::RetryNeeded]);
}

#[test]
fn an_applying_node_whose_job_is_not_in_the_input_is_not_checked() {
    let lacks_jobs = |cluster: Cluster| cluster.report().not_checked.iter().any(|entry| entry.check == "Jobs");
    assert!(lacks_jobs(Cluster::twin(Reason::RetryNeeded)));
    assert!(!lacks_jobs(Cluster::twin(Reason::RetryNeeded).with("Job/apply: {}")));
}

#[test]
fn a_plans_name_must_fit_in_a_label() {
    let named =
        |length| Cluster::healthy().with(&format!("Plan/agents: {{metadata: {{name: {}}}}}", "a".repeat(length)));
    assert_eq!(named(63).alarms(), NONE);
    assert_eq!(named(64).alarms(), [Reason::InvalidPlan]);
}

#[test]
fn a_placeholder_is_no_pod_security_level() {
    let level = "Namespace/system-upgrade: {metadata: {labels: {pod-security.kubernetes.io/enforce: '${LEVEL}'}}}";
    assert_eq!(Cluster::fixture(Reason::PodSecurityViolation).with(level).alarms(), NONE);
}

#[test]
fn a_deadline_that_is_only_assumed_is_called_so() {
    let is_assumed = |cluster: Cluster| cluster.finding(Reason::DeadlineTooShort).message.contains("stock");
    assert!(is_assumed(Cluster::fixture(Reason::DeadlineTooShort)));
    assert!(!is_assumed(Cluster::fixture(Reason::DeadlineTooShort).with("Job/apply: {}")));
}
