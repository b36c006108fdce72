use crate::rollout::Rollout;
use crate::rollout::job::drain_timeout;
use crate::{Finding, Fix, Reason, Severity};

/// What the fix leaves for the upgrade itself once the drain is done.
const UPGRADE_SECONDS: i64 = 600;

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let timeout = rollout.plan.spec.drain.as_ref().and_then(drain_timeout);
    let (Some(timeout), Some(deadline)) = (timeout.map(|timeout| timeout.as_secs()), rollout.deadline()) else {
        return Vec::new();
    };
    if timeout < deadline || rollout.plan.is_unrendered("spec.jobActiveDeadlineSecs") {
        return Vec::new();
    }
    let assumed = rollout.plan.spec.job_active_deadline_secs.is_none() && rollout.jobs.is_empty();
    let unless = if assumed { ", unless SUC is set up with a longer deadline than its stock one" } else { "" };
    let detail = format!("The drain may take {timeout} s, and the whole Job only {deadline} s{unless}.");
    let fix =
        Fix::set("To leave time for the upgrade", "jobActiveDeadlineSecs", timeout.saturating_add(UPGRADE_SECONDS));
    let severity = if assumed { rollout.facts.policy.assumption } else { Severity::Warning };
    vec![Finding::new(Reason::DeadlineTooShort, detail).severity(severity).fix([fix])]
}
