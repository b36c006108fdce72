//! Nodes that hold one of a Plan's slots and make no use of it.

use std::collections::HashSet;

use jiff::SignedDuration;
use planwatch_cluster::Kind;
use planwatch_suc::{Progress, Selected, job_name};

use crate::causes::node::misnamed;
use crate::model::{Event, Meta, UpgradeJob};
use crate::report::job::{JobReport, JobState};
use crate::rollout::base::Rollout;

/// SUC makes a Job within moments of listing its node. One that is missing for this long was cleaned up.
const HANDOVER: SignedDuration = SignedDuration::from_mins(5);

/// The nodes that hold a slot with no Job, and whether a failure is on record for each.
pub(crate) fn abandoned<'a>(rollout: &Rollout<'a>) -> Vec<(Selected<'a>, bool)> {
    let (plan, facts) = (rollout.plan, rollout.facts);
    if plan.status.applying.is_empty() || plan.hash().is_none() || facts.readable(Kind::Job).is_err() {
        return Vec::new();
    }
    let complete = plan.condition("Complete");
    // The condition tells of one Job, and says nothing of the other nodes while that Job exists.
    let is_there = |message: &str| rollout.jobs.iter().any(|job| message.contains(&format!("/{} ", job.metadata.name)));
    let reported = complete.is_some_and(|complete| complete.reason == "JobFailed" && !is_there(&complete.message));
    let is_quiet = || {
        complete
            .and_then(|complete| complete.last_update_time)
            .is_some_and(|last| facts.listed(Kind::Job, plan.namespace()).is_ok() && facts.is_older(last, HANDOVER))
    };
    let with_job: HashSet<&str> = rollout.jobs.iter().map(|job| job.node()).collect();
    let jobless = rollout.nodes().filter(|node| {
        node.progress == Progress::Applying && !with_job.contains(node.name()) && misnamed(node).is_none()
    });
    let failed =
        |name: &str| reported || last_failure(rollout, name).is_some() || failure_event(rollout, name).is_some();
    jobless.map(|node| (node, failed(node.name()))).filter(|(_, failed)| *failed || is_quiet()).collect()
}

/// The node's failed Job, if an earlier evaluation saw one.
pub(crate) fn last_failure<'a>(rollout: &Rollout<'a>, node: &str) -> Option<&'a JobReport> {
    rollout.remembered().iter().find(|job| job.node == node && job.state == JobState::Failed)
}

/// The Event that says that the node's Job failed, unless a Job of that name has created a pod since.
pub(crate) fn failure_event<'a>(rollout: &Rollout<'a>, node: &str) -> Option<&'a Event> {
    let plan = rollout.plan;
    let job = Meta { name: job_name(plan, node), namespace: plan.namespace().into(), ..Meta::default() };
    let events = rollout.facts.events_of(&job);
    let failure =
        *events.iter().rfind(|event| matches!(&*event.reason, "DeadlineExceeded" | "BackoffLimitExceeded"))?;
    let is_of_a_retry =
        |event: &&Event| event.involved_object.uid != failure.involved_object.uid && event.time() >= failure.time();
    // A Plan that is deleted and created again gives its Jobs the same names.
    (failure.time() >= plan.metadata.creation_timestamp && !events.iter().any(is_of_a_retry)).then_some(failure)
}
