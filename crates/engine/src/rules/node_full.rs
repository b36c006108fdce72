use super::priority_class_missing::HIGHEST;
use crate::model::label;
use crate::rollout::subject::{Subject, by_pool};
use crate::world::NodeView;
use crate::{Finding, Fix, Reason, Snapshot};

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    let class = &subject.plan.spec.priority_class_name;
    let full = subject.remaining().filter(|node| is_full(subject.world.snapshot, node, class));
    let fix = || Fix::set("To let the upgrade pod preempt another", "priorityClassName", HIGHEST);
    by_pool(full.map(|node| ((), node.view)), |(), _| finding().fix([fix()]))
}

pub(crate) fn finding() -> Finding {
    Finding::new(Reason::NodeFull, "The node has no pod slot left, and no pod that the upgrade pod could preempt.")
}

/// Whether an upgrade pod of this priority class finds no slot on the node.
pub(crate) fn is_full(snapshot: &Snapshot, node: &NodeView, class: &str) -> bool {
    // An upgrade pod that is there already has the slot that the next one will use.
    let others = || node.pods.iter().filter(|pod| !pod.metadata.labels.contains_key(label::PLAN));
    let Some(slots) = node.pod_slots else { return false };
    if (others().count() as i128) < slots {
        return false;
    }
    let priority = match (snapshot.priority_class(class), class) {
        (Some(class), _) if class.preemption_policy == "Never" => return true,
        (Some(class), _) => class.value,
        (None, "") => 0,
        (None, HIGHEST) => 2_000_001_000,
        (None, "system-cluster-critical") => 2_000_000_000,
        (None, _) => return false,
    };
    others().all(|pod| pod.spec.priority.unwrap_or(0) >= priority)
}
