//! What a Plan's Jobs show of each node's turn.

use jiff::Timestamp;
use planwatch_suc::{Selected, drain_start};

use crate::aftermath::span::{created, finished};
use crate::model::{ContainerStatus, Job, StateDetail, UpgradeJob};
use crate::report::past::Visit;
use crate::rollout::base::Rollout;

pub(crate) fn visits(rollout: &Rollout) -> Vec<Visit> {
    rollout.jobs.iter().filter_map(|job| visit(rollout, job)).collect()
}

/// `None` if the Job has no time of creation.
pub(crate) fn visit(rollout: &Rollout, job: &Job) -> Option<Visit> {
    let (plan, pods) = (rollout.plan, rollout.facts.pods_of(job));
    let steps = |names: &'static [&str]| {
        pods.iter().flat_map(|pod| pod.statuses()).filter(move |step| names.contains(&&*step.name))
    };
    // A pod that follows a reboot runs every step again, so the first run counts.
    let first_success = |names| steps(names).filter(|step| step.has_succeeded()).filter_map(end_of_step).min();
    let cordoned_node = rollout.facts.node(job.node()).filter(|node| plan.cordons() && node.spec.unschedulable);
    let released = first_success(&["prepare"]).filter(|_| plan.waits_for().is_some());

    let cordons = || steps(&["cordon", "drain"]);
    let by_step = cordons().filter_map(|step| ended(step)?.started_at).min();
    let has_cordoned = cordons().any(|step| step.state.running.is_some() || ended(step).is_some());
    let by_taint = cordoned_node.filter(|_| has_cordoned).and_then(|node| drain_start(job, node).max(released));

    let upgraded = finished(job).filter(|_| job.succeeded());
    let is_marked = rollout.selected(job.node()).is_none_or(Selected::is_upgraded);
    Some(Visit {
        node: job.node().into(),
        start: created(job)?,
        released,
        cordoned: by_step.or(by_taint),
        drains: plan.spec.drain.is_some(),
        drained: first_success(&["drain"]),
        upgraded,
        end: upgraded.filter(|_| is_marked || cordoned_node.is_none()),
    })
}

fn ended(step: &ContainerStatus) -> Option<&StateDetail> {
    step.state.terminated.as_ref()
}

fn end_of_step(step: &ContainerStatus) -> Option<Timestamp> {
    ended(step)?.finished_at
}
