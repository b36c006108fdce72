use planwatch_drain::{MaintenancePods, deadlocks};

use crate::drains::webhooks::{deadlocked, with_cures};
use crate::model::{Labels, UpgradeJob, label};
use crate::report::catalogue::Severity;
use crate::report::finding::Finding;
use crate::rollout::base::Rollout;

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let (facts, plan) = (rollout.facts, rollout.plan);
    // After a rollout, the controller keeps reading webhooks only while a workload has not come back.
    let has_run = || rollout.span().is_some() && (!facts.options.watching || !rollout.survey().setbacks.is_empty());
    if plan.spec.drain.is_none() || !(rollout.rehearsed().is_some() || rollout.has_work() || has_run()) {
        return Vec::new();
    }
    let labels = [(label::CONTROLLER, "system-upgrade-controller"), (label::PLAN, &*plan.metadata.name)];
    let labels = Labels::from(labels.map(|(key, value)| (key.into(), value.into())));
    let maintenance =
        MaintenancePods { namespace: &plan.metadata.namespace, labels, awaited_on: without_a_pod(rollout) };
    let drains = rollout.rehearsed();
    let deadlocks = deadlocks(facts, drains.map(|drains| &drains.rehearsal), Some(&maintenance), &rollout.unknowns);
    let findings = deadlocks.iter().filter_map(|deadlock| {
        let mut finding = deadlocked(
            facts,
            deadlock,
            drains.map(|drains| &drains.request.round),
            rollout.has_work() || drains.is_some(),
        );
        if !rollout.trial {
            finding = with_cures(finding, facts, deadlock, drains, Some(&maintenance));
        }
        if rollout.is_looking_ahead() && deadlock.node.is_some() {
            return (deadlock.is_certain || !facts.options.watching).then(|| finding.severity(Severity::Warning));
        }
        Some(finding)
    });
    findings.collect()
}

/// The cordoned nodes whose Job needs a new pod to go on.
fn without_a_pod(rollout: &Rollout) -> Vec<usize> {
    let facts = rollout.facts;
    let jobs = rollout.jobs.iter().filter(|job| !job.succeeded() && !facts.is_blind_to_pods());
    let jobs = jobs.filter(|job| facts.pods_of(job).iter().all(|pod| pod.status.phase == "Failed"));
    jobs.filter_map(|job| facts.node(job.node()))
        .filter(|node| node.spec.unschedulable)
        .map(|node| node.index)
        .collect()
}
