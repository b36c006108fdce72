//! What a running drain waits for, and the drains of a finished Plan's next version.

use planwatch_engine::{JobReport, JobState, Options, Reason, Severity, StepOutcome};

use crate::cluster::Cluster;

const FAILED: &str = "{Pod/apply-x: null, Job/apply: {status: {conditions: [{type: Failed, status: 'True', reason: DeadlineExceeded}]}}}";

/// worker-1 has been draining for ten minutes, and its one pod has an hour left to stop.
fn draining() -> Cluster {
    Cluster::healthy().with(
        "
live: true
Plan/agents: {spec: {drain: {}}, status: {latestHash: h, latestVersion: v1.34.1-k3s1, applying: [worker-1]}}
Node/worker-1: {spec: {unschedulable: true}}
Job/apply:
  metadata: {creationTimestamp: '2026-01-01T11:50:00Z', labels: {plan.upgrade.cattle.io/agents: h}}
  spec: {template: {spec: {initContainers: [{name: drain}]}}}
Pod/apply-x: {status: {containerStatuses: [], initContainerStatuses: [{name: drain, state: {running: {}}}]}}
AppPod/db-0: {metadata: {deletionTimestamp: '2026-01-01T13:00:00Z'}}",
    )
}

fn awaited(job: &JobReport) -> Vec<&str> {
    job.waits_for.iter().map(|awaited| &*awaited.pod).collect()
}

#[test]
fn a_running_drain_names_its_pods_and_its_deadline() {
    let job = draining().plan("agents").jobs.remove(0);
    assert_eq!((job.state, awaited(&job)), (JobState::Running, vec!["shop/db-0"]));
    assert_eq!(job.deadline, "2026-01-01T12:05:00Z".parse().ok());

    let guarded = draining().with(
        "{AppPod/db-1: {}, PodDisruptionBudget/guard: {metadata: {namespace: shop}, spec: {selector: {}, minAvailable: 2}}}",
    );
    let job = guarded.plan("agents").jobs.remove(0);
    assert_eq!(awaited(&job), ["shop/db-1", "shop/db-0"]);
    assert!(job.waits_for[0].why.contains("shop/guard"), "{job:#?}");
}

#[test]
fn the_pods_that_a_drain_has_no_room_to_name_are_counted() {
    let cluster = (1..8).fold(draining(), |cluster, at| cluster.with(&format!("AppPod/db-{at}: {{}}")));
    let job = cluster.plan("agents").jobs.remove(0);
    assert_eq!((job.waits_for.len(), job.omitted_pods), (5, 3));
}

#[test]
fn a_failed_drain_names_the_pod_that_held_it_even_once_that_is_gone() {
    for failed in [draining().with(FAILED), draining().with(FAILED).with("AppPod/db-0: null")] {
        let plan = failed.after(draining().plan("agents"));
        let job = &plan.jobs[0];
        assert_eq!((job.state, awaited(job), job.deadline), (JobState::Failed, vec!["shop/db-0"], None));
        assert!(plan.findings[0].evidence.as_ref().is_some_and(|seen| seen.contains("shop/db-0")), "{plan:#?}");
    }
}

#[test]
fn a_finished_plan_is_rehearsed_for_its_next_version_only_on_request_and_as_a_warning() {
    let done = Cluster::fixture(Reason::DrainBlocked).with(
        "
live: true
Plan/agents: {status: {latestHash: h, latestVersion: v1.34.1-k3s1}}
Node/worker-1: {metadata: {labels: {plan.upgrade.cattle.io/agents: h}}, status: {nodeInfo: {kubeletVersion: v1.34.1+k3s1}}}",
    );
    assert_eq!(done.alarms(), []);
    let plan = done.report_with(&Options { preview: true, next_version: true, ..Options::default() }).plans.remove(0);
    assert_eq!((plan.findings[0].reason, plan.findings[0].severity), (Reason::DrainBlocked, Severity::Warning));
    let preview = plan.preview.unwrap();
    assert!(preview.next_version && !preview.in_order, "{preview:#?}");
    assert!(preview.steps[0].outcome != StepOutcome::Upgrades && preview.steps[0].evicts.is_some(), "{preview:#?}");
}
