use planwatch_suc::drain_timeout;

use crate::causes::cause::Cause;
use crate::fixes::settings;
use crate::report::catalogue::Severity;
use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;
use crate::rollout::base::Rollout;

/// What the fix leaves for the upgrade itself once the drain is done.
const UPGRADE_SECONDS: i64 = 600;

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let timeout = rollout.plan.spec.drain.as_ref().and_then(drain_timeout);
    let (Some(timeout), Some((deadline, most))) = (timeout.map(|timeout| timeout.as_secs()), rollout.job_deadline())
    else {
        return Vec::new();
    };
    if timeout < deadline.seconds || rollout.plan.is_unrendered("spec.jobActiveDeadlineSecs") {
        return Vec::new();
    }
    let enough = timeout.saturating_add(UPGRADE_SECONDS);
    let fix = Fix::set(Purpose::AllowForUpgrade, "jobActiveDeadlineSecs", enough);
    let finding = Finding::new(Cause::DrainOutlastsJob { timeout, deadline }).severity(most.min(Severity::Warning));
    vec![finding.fix([fix]).fix(settings::deadline_max(rollout, enough))]
}
