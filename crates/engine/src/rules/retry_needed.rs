use std::collections::HashSet;

use jiff::SignedDuration;

use super::hostname_mismatch;
use crate::rollout::subject::{Selected, Subject, by_pool};
use crate::{Finding, Fix, JobReport, JobState, Kind, Progress, Reason, retry_command};

/// SUC makes a Job within moments of listing its node. One that is missing for this long was cleaned up.
const HANDOVER: SignedDuration = SignedDuration::from_mins(5);

/// Up to v0.14 SUC replaces a failed Job the moment it has removed it. That needs no operator.
const REPLACEMENT: SignedDuration = SignedDuration::from_secs(2);

/// The nodes that hold a slot with no Job, and whether a failure is on record for each.
pub(super) fn abandoned<'a>(subject: &Subject<'a>) -> Vec<(Selected<'a>, bool)> {
    let (plan, snapshot) = (subject.plan, subject.world.snapshot);
    let unreadable = snapshot.coverage.contains_key(&Kind::Job) && !snapshot.is_complete(Kind::Job);
    if plan.status.applying.is_empty() || plan.hash().is_none() || unreadable {
        return Vec::new();
    }
    let complete = plan.condition("Complete");
    // The condition tells of one Job, and says nothing of the other nodes while that Job exists.
    let is_there = |message: &str| subject.jobs.iter().any(|job| message.contains(&format!("/{} ", job.metadata.name)));
    let reported = complete.is_some_and(|complete| complete.reason == "JobFailed" && !is_there(&complete.message));
    let quiet = complete
        .and_then(|complete| complete.last_update_time)
        .is_some_and(|last| snapshot.is_complete(Kind::Job) && subject.world.now.duration_since(last) > HANDOVER);
    let with_job: HashSet<&str> = subject.jobs.iter().map(|job| job.node()).collect();
    let jobless = subject.nodes().filter(|node| {
        node.progress == Progress::Applying && !with_job.contains(node.name()) && hostname_mismatch::why(node).is_none()
    });
    let failed = |name: &str| reported || last_failure(subject, name).is_some();
    jobless.map(|node| (node, failed(node.name()))).filter(|(_, failed)| *failed || quiet).collect()
}

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    let faults = abandoned(subject)
        .into_iter()
        .map(|(node, failed)| ((failed, last_failure(subject, node.name()).and_then(|job| job.cause)), node.view));
    by_pool(faults, |(failed, cause), _| {
        let what = match cause {
            Some(cause) => format!("The Job that failed of {cause} is gone"),
            None if failed => "The failed Job is gone".into(),
            None => "The node holds a slot and has no Job".into(),
        };
        let fix = Fix::command("To retry now, whatever the Plan's window", retry_command(subject.plan));
        let finding = Finding::new(
            Reason::RetryNeeded,
            format!("{what}, and SUC makes no new one until the Plan changes or SUC restarts."),
        );
        Finding { urgent: failed, settling: REPLACEMENT, ..finding }.fix([fix])
    })
}

/// The node's failed Job, if an earlier evaluation saw one.
fn last_failure<'a>(subject: &Subject<'a>, node: &str) -> Option<&'a JobReport> {
    subject.remembered().iter().find(|job| job.node == node && job.state == JobState::Failed)
}
