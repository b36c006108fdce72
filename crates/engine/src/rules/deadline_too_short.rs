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
    let (unless, severity) = rollout.doubt_of_deadline().unwrap_or(("", Severity::Warning));
    let detail = format!("The drain may take {timeout} s, and the whole Job only {deadline} s{unless}.");
    let fix =
        Fix::set("To leave time for the upgrade", "jobActiveDeadlineSecs", timeout.saturating_add(UPGRADE_SECONDS));
    vec![Finding::new(Reason::DeadlineTooShort, detail).severity(severity).fix([fix])]
}
