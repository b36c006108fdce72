use super::retry_needed::abandoned;
use crate::rollout::subject::{Subject, by_pool};
use crate::{Finding, Fix, Reason, text};

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    if !subject.plan.spec.cordon && subject.plan.spec.drain.is_none() {
        return Vec::new();
    }
    let failed =
        subject.jobs.iter().filter(|job| job.failure().is_some()).filter_map(|job| subject.world.node(job.node()));
    let gone = abandoned(subject).into_iter().filter(|(_, failed)| *failed).map(|(node, _)| node.view);
    let cordoned =
        failed.chain(gone).filter(|node| node.spec.unschedulable && !subject.world.is_upgrading(node.name()));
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
