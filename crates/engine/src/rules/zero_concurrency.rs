use crate::rollout::Rollout;
use crate::{Finding, Fix, Reason};

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    if rollout.plan.spec.concurrency > 0 {
        return Vec::new();
    }
    let detail = "spec.concurrency is absent or below 1, so SUC upgrades no node and reports Complete.";
    vec![Finding::new(Reason::ZeroConcurrency, detail).halting().fix([Fix::set(
        "To upgrade one node at a time",
        "concurrency",
        1,
    )])]
}
