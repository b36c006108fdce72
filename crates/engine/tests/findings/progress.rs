//! Healthy is earned: SUC makes the moves that it owes, and a node that is done runs the version.

use planwatch_engine::{Cause, JobState, PlanVerdict, Purpose, Reason, Severity};

use crate::cluster::Cluster;

const NONE: [Reason; 0] = [];
const STALLED: [Reason; 1] = [Reason::RolloutStalled];

/// SUC resolved the Plan an hour ago, and has started nothing since.
fn resolved() -> Cluster {
    Cluster::healthy().with(
        "
live: true
Plan/agents:
  metadata: {uid: p, generation: 1, creationTimestamp: '2026-01-01T11:00:00Z'}
  status:
    latestHash: abc
    conditions: [{type: Complete, status: 'False', reason: Resolved, lastUpdateTime: '2026-01-01T11:00:00Z'}]",
    )
}

fn finished_at(time: &str) -> Cluster {
    let done = format!("{{type: Complete, status: 'True', lastTransitionTime: '2026-01-01T{time}:00Z'}}");
    resolved().with(&format!(
        "{{Plan/agents: {{status: {{applying: [worker-1]}}}}, Job/apply: {{status: {{conditions: [{done}]}}}}}}"
    ))
}

fn window(start: &str, end: &str) -> String {
    format!("Plan/agents: {{spec: {{window: {{days: [thu], startTime: '{start}', endTime: '{end}'}}}}}}")
}

#[test]
fn a_free_slot_is_owed_only_inside_the_window_and_to_a_node_that_has_been_there() {
    assert_eq!(resolved().alarms(), STALLED);
    assert_eq!(resolved().plan("agents").forecast.unwrap().will_upgrade, Some(0));
    assert_eq!(resolved().with(&window("11:00", "23:00")).alarms(), STALLED);
    assert_eq!(resolved().with(&window("13:00", "23:00")).alarms(), NONE);
    assert_eq!(resolved().with(&window("11:58", "23:00")).alarms(), NONE);
    assert_eq!(
        resolved().with("Node/worker-1: {metadata: {creationTimestamp: '2026-01-01T11:58:00Z'}}").alarms(),
        NONE
    );
}

#[test]
fn a_finished_job_is_owed_its_mark_once_the_plans_delay_is_over() {
    assert_eq!(finished_at("11:50").finding(Reason::RolloutStalled).nodes, ["worker-1"]);
    assert_eq!(finished_at("11:58").alarms(), NONE);
    let delayed = "Plan/agents: {spec: {postCompleteDelay: 30m}}";
    assert_eq!(
        (finished_at("11:50").with(delayed).alarms(), finished_at("11:50").with(delayed).watched().len()),
        (vec![], 0)
    );
    assert_eq!(finished_at("11:20").with(delayed).alarms(), STALLED);
}

#[test]
fn a_stall_quotes_suc_and_not_planwatch_and_gives_way_to_a_known_cause() {
    let event = |name: &str, by: &str, minute: u8| {
        let rest = format!(
            "reason: Failed, message: {name}, reportingComponent: '{by}', lastTimestamp: '2026-01-01T11:{minute}:00Z'"
        );
        format!("Event/{name}: {{involvedObject: {{kind: Plan, name: agents}}, type: Warning, {rest}}}")
    };
    let cluster = resolved().with(&event("theirs", "", 10)).with(&event("ours", "planwatch.dev/planwatch", 20));
    assert_eq!(cluster.finding(Reason::RolloutStalled).evidence.unwrap(), "Failed: theirs");
    assert_eq!(
        cluster.with("Plan/agents: {spec: {concurrency: 0}, status: {latestHash: null}}").alarms(),
        [Reason::ZeroConcurrency]
    );
}

#[test]
fn plain_files_have_no_age_and_say_so() {
    for reason in [Reason::RolloutStalled, Reason::UpgradeNotApplied] {
        let files = Cluster::fixture(reason).with("live: null");
        assert_eq!(files.alarms(), NONE);
        assert!(files.report().not_checked.iter().any(|entry| entry.check == reason.name()), "{reason}");
    }
}

#[test]
fn a_command_takes_the_controllers_word_for_how_long_a_state_has_lasted() {
    let report = |generation: u8| {
        let owner = "ownerReferences: [{name: agents, uid: p, controller: true}]";
        format!(
            "PlanReport/agents: {{metadata: {{{owner}}}, status: {{observedGeneration: {generation}, findings: [{{reason: RolloutStalled}}]}}}}"
        )
    };
    assert_eq!(Cluster::twin(Reason::RolloutStalled).with(&report(2)).alarms(), STALLED);
    assert_eq!(Cluster::twin(Reason::RolloutStalled).with(&report(1)).alarms(), NONE);
}

#[test]
fn a_pinned_tag_installs_nothing_and_stalls_nothing() {
    let plan = Cluster::healthy()
        .with("Plan/agents: {spec: {upgrade: {image: 'rancher/k3s-upgrade:v1.33.5-k3s1'}}}")
        .plan("agents");
    assert_eq!((plan.findings[0].reason, plan.counts.blocked), (Reason::UpgradeNotApplied, 0));
    assert_eq!(plan.findings[0].fixes[0].lines, ["image: rancher/k3s-upgrade"]);
}

#[test]
fn only_a_kubelet_confirms_an_upgrade() {
    let done = Cluster::twin(Reason::UpgradeNotApplied);
    let confirmed = |patch: &str| done.clone().with(patch).plan("agents").confirmed;
    assert_eq!(confirmed("{}"), Some(0));
    assert_eq!(confirmed("Node/worker-1: {status: {nodeInfo: {kubeletVersion: v1.34.1+k3s1}}}"), Some(1));
    assert_eq!(confirmed("Plan/agents: {spec: {upgrade: {image: example.com/os}}}"), None);
    let later_build = "Plan/agents: {spec: {version: v1.33.5+k3s2}}";
    assert_eq!(Cluster::fixture(Reason::UpgradeNotApplied).with(later_build).alarms(), [Reason::UpgradeNotApplied]);
}

#[test]
fn a_failed_job_stalls_the_forecast_and_its_retry_deletes_it_first() {
    let plan =
        Cluster::healthy().with("Job/apply: {status: {conditions: [{type: Failed, status: 'True'}]}}").plan("agents");
    assert_eq!((plan.findings[0].severity, plan.forecast.unwrap().will_upgrade), (Severity::Error, Some(0)));
    let command = plan.findings[0].fixes.last().unwrap().command.clone().unwrap();
    assert!(command.find("delete jobs") < command.find("annotate") && command.contains("in (worker-1)"), "{command}");
}

#[test]
fn the_retry_of_a_job_that_a_taint_cost_says_so_once_the_taint_is_gone() {
    let failed = Cluster::healthy()
        .with("Job/apply: {status: {conditions: [{type: Failed, status: 'True', reason: DeadlineExceeded}]}}");
    let seen = failed.clone().with("Node/worker-1: {spec: {taints: [{key: gpu, effect: NoSchedule}]}}").plan("agents");
    let says_gone = |plan: &PlanVerdict| {
        assert_eq!(plan.findings[0].reason, Reason::UntoleratedTaint);
        plan.findings[0].fixes.iter().any(|fix| fix.description == Purpose::RetryNowTaintIsGone.to_string())
    };
    assert!(!says_gone(&seen));
    assert!(says_gone(&failed.after(seen)));
}

#[test]
fn a_pod_that_a_reboot_ended_is_no_finding_until_the_third() {
    for ended in ["{exitCode: 255, reason: Unknown}", "{exitCode: 143, reason: Error}"] {
        let pod = |name: &str| {
            format!(
                "Pod/{name}: {{status: {{phase: Failed, containerStatuses: [{{name: upgrade, state: {{terminated: {ended}}}}}]}}}}"
            )
        };
        let twice = Cluster::healthy().with("Job/apply: {}").with(&pod("a")).with(&pod("b"));
        assert_eq!((twice.alarms(), twice.plan("agents").jobs[0].state), (vec![], JobState::Running));
        let tainted = "Node/worker-1: {spec: {taints: [{key: node.kubernetes.io/unreachable, effect: NoSchedule}]}}";
        assert_eq!(twice.clone().with(tainted).alarms(), NONE);
        assert_eq!(twice.with(&pod("c")).alarms(), [Reason::ContainerFailed]);
    }
}

#[test]
fn a_job_that_waits_for_no_known_reason_becomes_an_error() {
    let created = |time: &str| {
        let job = format!("{{metadata: {{creationTimestamp: '2026-01-01T{time}:00Z'}}}}");
        resolved().with(&format!("{{Plan/agents: {{status: {{applying: [worker-1]}}}}, Job/apply: {job}}}"))
    };
    assert_eq!(created("11:58").alarms(), NONE);
    assert_eq!(created("11:50").finding(Reason::Unexplained).severity, Severity::Error);
}

#[test]
fn pressure_turns_away_all_but_a_critical_pod_whatever_it_tolerates() {
    let under = |condition: &str, class: &str| {
        Cluster::healthy()
            .with(&format!("Node/worker-1: {{status: {{conditions: [{{type: {condition}, status: 'True'}}]}}}}"))
            .with(&format!(
                "Plan/agents: {{spec: {{tolerations: [{{operator: Exists}}], priorityClassName: '{class}'}}}}"
            ))
            .alarms()
    };
    assert_eq!([under("DiskPressure", ""), under("PIDPressure", "")], [[Reason::NodeUnavailable]; 2]);
    assert_eq!([under("DiskPressure", "system-node-critical"), under("MemoryPressure", "")], [NONE; 2]);
}

#[test]
fn an_earlier_versions_job_that_holds_the_node_is_named_with_the_command_that_deletes_it() {
    let waiting = |since: &str, old_step: &str| {
        let cluster = Cluster::healthy().with(&format!(
            "
live: true
Plan/agents: {{status: {{latestHash: new, latestVersion: v1.34.1-k3s1, applying: [worker-1]}}}}
Job/apply: {{metadata: {{creationTimestamp: '2026-01-01T{since}:00Z'}}}}
Pod/apply-x: {{spec: {{nodeName: null}}, status: {{phase: Pending, containerStatuses: []}}}}
Pod/old-x:
  metadata:
    labels: {{job-name: old, plan.upgrade.cattle.io/agents: old}}
    ownerReferences: [{{kind: Job, name: old, controller: true}}]
  status: {{containerStatuses: [{{name: upgrade, state: {old_step}}}]}}"
        ));
        let mut findings = cluster.plan("agents").findings.into_iter();
        let found = findings
            .find(|found| {
                matches!(
                    found.cause,
                    Cause::WaitsForPlan { .. } | Cause::WaitsForEarlierJob | Cause::EarlierJobCannotPull
                )
            })
            .unwrap();
        let deletes =
            found.fixes.iter().any(|fix| fix.command.as_ref().is_some_and(|line| line.ends_with("delete job/old")));
        (found.reason, found.severity, deletes)
    };
    let (unpulled, early) = ("{waiting: {reason: ImagePullBackOff}}", "{waiting: {reason: PodInitializing}}");
    assert_eq!(waiting("11:59", unpulled), (Reason::ImagePullFailed, Severity::Error, true));
    assert_eq!(waiting("11:59", early), (Reason::ExclusiveWait, Severity::Info, true));
    assert_eq!(waiting("11:50", early), (Reason::ExclusiveWait, Severity::Error, true));
    assert_eq!(waiting("11:50", "{running: {}}"), (Reason::ExclusiveWait, Severity::Info, false));
}
