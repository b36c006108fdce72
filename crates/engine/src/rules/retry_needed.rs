use jiff::SignedDuration;

use crate::fixes::retry::retry;
use crate::rollout::slots::{abandoned, failure_event, last_failure};
use crate::rollout::{Rollout, by_pool};
use crate::{Finding, Reason};

/// Up to v0.14 SUC replaces a failed Job the moment it has removed it. That needs no operator.
const REPLACEMENT: SignedDuration = SignedDuration::from_secs(2);

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let faults = abandoned(rollout)
        .into_iter()
        .map(|(node, failed)| ((failed, last_failure(rollout, node.name()).and_then(|job| job.cause)), node.view));
    by_pool(faults, |(failed, cause), pool| {
        let evidence = failure_event(rollout, pool[0].name()).map_or("", |event| &event.message);
        let what = match cause {
            Some(cause) => format!("The Job that failed of {cause} is gone"),
            None if failed => "The failed Job is gone".into(),
            None => "The node holds a slot and has no Job".into(),
        };
        let fix = retry(rollout.plan, &[]);
        let finding = Finding::new(
            Reason::RetryNeeded,
            format!("{what}, and SUC makes no new one until the Plan changes or SUC restarts."),
        );
        Finding { urgent: failed, settling: REPLACEMENT, ..finding }.quoting(evidence).fix([fix])
    })
}
