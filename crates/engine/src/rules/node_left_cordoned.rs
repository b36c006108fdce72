use crate::causes::node::left_cordoned;
use crate::model::UpgradeJob;
use crate::report::finding::Finding;
use crate::rollout::base::Rollout;
use crate::rollout::slots::abandoned;

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    if !rollout.plan.cordons() {
        return Vec::new();
    }
    let failed =
        rollout.jobs.iter().filter(|job| job.failure().is_some()).filter_map(|job| rollout.facts.node(job.node()));
    let gone = abandoned(rollout).into_iter().filter(|(_, failed)| *failed).map(|(node, _)| node.view);
    let cordoned =
        failed.chain(gone).filter(|node| node.spec.unschedulable && !rollout.facts.is_upgrading(node.name()));
    let names: Vec<String> = cordoned.map(|node| node.name().into()).collect();
    Vec::from_iter((!names.is_empty()).then(|| left_cordoned(names, true)))
}
