//! States that are close to a fault, and where the line between them runs.

use planwatch_engine::{Cause, JobState, Reason, Severity, SucDown};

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
    let is_assumed = |cluster: Cluster| matches!(cluster.finding(Reason::DeadlineTooShort).cause, Cause::DrainOutlastsJob { deadline, .. } if deadline.is_assumed.0);
    assert!(is_assumed(Cluster::fixture(Reason::DeadlineTooShort)));
    assert_eq!(Cluster::fixture(Reason::DeadlineTooShort).watched()[0].severity, Severity::Info);
    assert!(!is_assumed(Cluster::fixture(Reason::DeadlineTooShort).with("Job/apply: {}")));
}

#[test]
fn the_controller_takes_a_failed_poll_of_a_resolved_channel_only_while_the_failures_go_on() {
    let failed = |first: &str, last: &str| {
        let times = format!("firstTimestamp: '2026-01-01T{first}:00Z', lastTimestamp: '2026-01-01T{last}:00Z'");
        let event =
            format!("Event/poll: {{involvedObject: {{kind: Plan, name: agents}}, reason: ResolveFailed, {times}}}");
        Cluster::twin(Reason::PlanNotResolved).with(&event)
    };
    assert_eq!(failed("11:40", "11:54").watched()[0].reason, Reason::PlanNotResolved);
    for passed in [failed("11:53", "11:54"), failed("11:20", "11:45")] {
        assert_eq!((passed.watched(), passed.alarms()), (vec![], vec![Reason::PlanNotResolved]));
    }
}

#[test]
fn a_crashing_suc_has_one_cause_through_all_the_states_of_its_container() {
    for state in ["waiting: {reason: CrashLoopBackOff}", "running: {}", "terminated: {exitCode: 1}"] {
        let cluster = Cluster::fixture(Reason::ControllerUnavailable)
            .with(&format!("Pod/suc: {{status: {{containerStatuses: [{{restartCount: 5, state: {{{state}}}}}]}}}}"));
        let cause = cluster.finding(Reason::ControllerUnavailable).cause;
        assert!(
            matches!(&cause, Cause::SucDown { why: SucDown::Container(reason), .. } if reason == "CrashLoopBackOff"),
            "{cause:?}"
        );
    }
}

#[test]
fn an_early_refusal_is_not_blamed_for_the_deadline_of_a_pod_that_was_seen_at_work() {
    let seen = Cluster::healthy().with("{Job/apply: {}, Pod/apply-x: {}}").plan("agents");
    let failed = "Job/apply: {status: {conditions: [{type: Failed, status: 'True', reason: DeadlineExceeded}]}}";
    let cluster = Cluster::fixture(Reason::PodRejected).with(failed);
    assert_eq!(cluster.plan("agents").jobs[0].cause, Some(Reason::PodRejected));
    assert_eq!(cluster.after(seen).jobs[0].cause, Some(Reason::DeadlineExceeded));
}
