use crate::causes::cause::Cause;
use crate::fixes::pause::is_paused;
use crate::report::catalogue::Severity;
use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;
use crate::rollout::base::Rollout;

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    if rollout.plan.spec.concurrency > 0 {
        return Vec::new();
    }
    if is_paused(rollout) {
        let resume = Fix::set(Purpose::Resume, "concurrency", 1);
        return vec![Finding::new(Cause::Paused).severity(Severity::Info).fix([resume])];
    }
    vec![Finding::new(Cause::ZeroConcurrency).halting().fix([Fix::set(Purpose::UpgradeOneAtATime, "concurrency", 1)])]
}
