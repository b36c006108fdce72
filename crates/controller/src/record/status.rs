//! Questions about a record.

use planwatch_engine::stored::Record;
use planwatch_engine::{Gaps, JobReport, JobState, Reason, Severity, Trait};

/// Whether a cause that is no longer found may still exist. Either the objects that show it cannot be read, or the Job
/// that showed it was cleaned up and not replaced.
pub fn may_hide(record: &Record, reason: Reason, gaps: &Gaps) -> bool {
    let was_lost = record.memory.lost_jobs.iter().any(|job| job.cause == Some(reason));
    (was_lost && reason.needs_a_job()) || gaps.may_hide(reason)
}

/// A Job whose cause is accepted counts as neither stuck nor failed, so that `--ignore` silences its alert too. So does
/// taking its node out of the Plan.
pub fn job_states(record: &Record) -> impl Iterator<Item = &'static str> {
    let accepted = |reason| record.findings.iter().any(|found| found.reason == reason && found.accepted.is_some());
    let is_left_behind = |job: &JobReport| {
        let mut infos = record.findings.iter().filter(|found| found.severity == Severity::Info);
        infos.any(|found| Some(found.reason) == job.cause && found.nodes.contains(&job.node))
    };
    let present = record.jobs.iter().map(|job| (job, false));
    let retry_accepted =
        record.findings.iter().any(|found| found.reason.has(Trait::AwaitsRetry) && found.accepted.is_some());
    let lost = record.memory.lost_jobs.iter().map(move |job| (job, retry_accepted));
    present.chain(lost).filter_map(move |(job, left)| match job.state {
        JobState::Succeeded => None,
        JobState::Running => Some("running"),
        _ if left || job.cause.is_some_and(accepted) => Some("accepted"),
        JobState::Stuck => Some("stuck"),
        JobState::Failed if is_left_behind(job) => Some("accepted"),
        JobState::Failed => Some("failed"),
    })
}
