use jiff::SignedDuration;

use crate::causes::cause::Cause;
use crate::fixes::retry::retry;
use crate::report::finding::Finding;
use crate::rollout::base::{Rollout, by_pool};
use crate::rollout::slots::{abandoned, failure_event, last_failure};

/// Up to v0.14 SUC replaces a failed Job the moment it has removed it. That needs no operator.
const REPLACEMENT: SignedDuration = SignedDuration::from_secs(2);

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let faults = abandoned(rollout)
        .into_iter()
        .map(|(node, failed)| ((failed, last_failure(rollout, node.name()).and_then(|job| job.cause)), node.view));
    by_pool(faults, |(failed, cause), pool| {
        // The controller drops a deleted Job's Events, so only a restart would bring this one back.
        let event = failure_event(rollout, pool[0].name()).filter(|_| !rollout.facts.options.watching);
        let evidence = event.map_or("", |event| &event.message);
        let fix = retry(rollout.plan, &[]);
        let finding = Finding::new(Cause::JobGone { has_failed: failed, of: cause });
        Finding { urgent: failed, settling: REPLACEMENT, ..finding }.quoting(evidence).fix([fix])
    })
}
