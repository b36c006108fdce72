use crate::Finding;
use crate::causes::node::left_cordoned;
use crate::rollout::slots::abandoned;
use crate::rollout::{Rollout, by_pool};

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    if !rollout.plan.cordons() {
        return Vec::new();
    }
    let failed =
        rollout.jobs.iter().filter(|job| job.failure().is_some()).filter_map(|job| rollout.facts.node(job.node()));
    let gone = abandoned(rollout).into_iter().filter(|(_, failed)| *failed).map(|(node, _)| node.view);
    let cordoned =
        failed.chain(gone).filter(|node| node.spec.unschedulable && !rollout.facts.is_upgrading(node.name()));
    by_pool(cordoned.map(|node| ((), node)), |(), pool| {
        left_cordoned(pool.iter().map(|node| node.name()), "The node is still cordoned after its upgrade failed.")
    })
}
