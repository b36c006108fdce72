//! A wait that nothing explains.

use jiff::{SignedDuration, Timestamp};

use crate::model::{Job, UpgradeJob};
use crate::report::catalogue::Severity;
use crate::report::finding::Finding;
use crate::rollout::base::Rollout;

/// A wait that nothing explains is an error once it has lasted, since the node holds a slot meanwhile.
pub(super) fn once_overdue(
    rollout: &Rollout,
    job: &Job,
    since: Option<Timestamp>,
    finding: Finding,
) -> Option<Finding> {
    let is_late =
        !rollout.facts.is_upgrading(job.node()) && rollout.facts.is_older(since?, SignedDuration::from_mins(1));
    (is_late && rollout.has_lasted(finding.reason, Some(job.node()), since) == Ok(true))
        .then(|| finding.severity(Severity::Error))
}
