use planwatch_cluster::{PodInfo, PodView};
use planwatch_scheduler::Candidate;

use crate::causes::node::full;
use crate::model::{Pod, PodSpec, PriorityClass, label};
use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;
use crate::rollout::base::{Rollout, by_pool};

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let facts = rollout.facts;
    if rollout.has_work() {
        rollout.ask(facts.occupancy());
    }
    let spec = PodSpec { priority_class_name: rollout.plan.spec.priority_class_name.clone(), ..PodSpec::default() };
    let pod = PodInfo::of(&Pod { spec, ..Pod::default() });
    let candidate = Candidate::new(rollout.placement, &pod);
    let faults = rollout.remaining().filter(|node| !node.pods.is_empty()).filter_map(|node| {
        let room = candidate.room(node.view);
        // An upgrade pod that is there already has the slot that the next one will use.
        let is_upgrade = |pod: &PodView| !pod.is_finished() && pod.label(label::PLAN).is_some();
        let is_full = room.fits() == Some(false) && !facts.pods_on(&node).any(is_upgrade);
        is_full.then(|| (full(&room.objections[0]), node.view))
    });
    let fix = || Fix::set(Purpose::Preempt, "priorityClassName", PriorityClass::NODE_CRITICAL);
    by_pool(faults, |cause, _| Finding::new(cause).fix([fix()]))
}
