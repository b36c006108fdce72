//! The nodes that went down in their own upgrade.

use jiff::Timestamp;
use planwatch_suc::{GRACE, Progress, Selected};

use crate::aftermath::span::{created, finished};
use crate::model::{Job, Pod, Step};
use crate::rollout::base::Rollout;

/// Whether the node is down, and has been since this rollout's upgrade step on it.
pub(crate) fn went_down_in_upgrade(rollout: &Rollout, node: Selected) -> bool {
    let Some(ready) = node.not_ready().filter(|_| node.progress != Progress::Pending) else { return false };
    let (span, since) = (rollout.span(), ready.last_transition_time);
    let recorded = span.and_then(|span| span.recorded);
    if recorded.is_some_and(|own| own.aftermath.nodes_down.iter().any(|name| name == node.name())) {
        return true;
    }
    match rollout.job_on(node.name()) {
        Some(job) => has_reached_upgrade(rollout, node, Some(job)) && since.is_none_or(|since| is_during(job, since)),
        // Whoever recorded the rollout saw this node's Job, and would have noted it.
        None if node.is_upgraded() => {
            recorded.is_none() && span.zip(since).is_some_and(|(span, since)| span.reaches(since))
        }
        None => has_reached_upgrade(rollout, node, None),
    }
}

/// Some upgrades restart the node just after their Job.
fn is_during(job: &Job, moment: Timestamp) -> bool {
    created(job).is_none_or(|created| created <= moment)
        && finished(job).is_none_or(|finished| moment.duration_since(finished) <= GRACE)
}

/// Whether the upgrade step has begun on the node. A node can go down before its kubelet has reported that, so it is
/// enough that the steps before it are through.
pub(super) fn has_reached_upgrade(rollout: &Rollout, node: Selected, job: Option<&Job>) -> bool {
    let is_there = |pod: &&Pod| {
        let mut before = pod.status.init_container_statuses.iter();
        pod.has_started() && before.all(crate::model::ContainerStatus::has_succeeded)
    };
    let mut earlier = rollout.remembered().iter().filter(|earlier| earlier.node == node.name());
    node.is_upgraded()
        || job.is_some_and(|job| job.succeeded() || rollout.facts.pods_of(job).iter().any(is_there))
        || earlier.any(|earlier| {
            earlier.step == Some(Step::Upgrade) && job.is_none_or(|job| job.metadata.is(&earlier.name, &earlier.uid))
        })
}
