use crate::rollout::slots::abandoned;
use crate::rollout::{Rollout, by_pool};
use crate::{Finding, Fix, Reason, text};

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    if !rollout.plan.spec.cordon && rollout.plan.spec.drain.is_none() {
        return Vec::new();
    }
    let failed =
        rollout.jobs.iter().filter(|job| job.failure().is_some()).filter_map(|job| rollout.facts.node(job.node()));
    let gone = abandoned(rollout).into_iter().filter(|(_, failed)| *failed).map(|(node, _)| node.view);
    let cordoned =
        failed.chain(gone).filter(|node| node.spec.unschedulable && !rollout.facts.is_upgrading(node.name()));
    by_pool(cordoned.map(|node| ((), node)), |(), pool| {
        let nodes: Vec<String> =
            pool.iter().take(10).map(|node| text::shell(&format!("node/{}", node.name()))).collect();
        let fix = Fix::command(
            "If the node is sound and the retry must wait",
            format!("kubectl uncordon {}", nodes.join(" ")),
        );
        Finding::new(Reason::NodeLeftCordoned, "The node is still cordoned after its upgrade failed.").fix([fix])
    })
}
