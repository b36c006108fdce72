use crate::causes::cause::Cause;
use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::rollout::base::Rollout;

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    if rollout.plan.spec.concurrency > 0 {
        return Vec::new();
    }
    vec![Finding::new(Cause::ZeroConcurrency).halting().fix([Fix::set(
        "To upgrade one node at a time",
        "concurrency",
        1,
    )])]
}
