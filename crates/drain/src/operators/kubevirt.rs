//! KubeVirt refuses the eviction of a virtual machine's pod, and migrates the machine instead. Before 1.6 it also keeps
//! a budget for each machine.

use planwatch_cluster::model::Budget;
use planwatch_cluster::{Facts, Key, Kind, PodInfo, Scope};

use crate::operators::cordon::Cordon;
use crate::operators::hold::{Hold, Operator, OperatorHold};

pub(super) fn is_launcher(pod: &PodInfo) -> bool {
    pod.is_owned_by(Kind::VirtualMachineInstance.name())
}

pub(super) fn owns(_: &Facts, budget: &Budget, pod: &PodInfo) -> bool {
    is_launcher(pod) && budget.metadata.owner().is_some_and(|owner| owner.kind == Kind::VirtualMachineInstance.name())
}

/// What keeps the machine on its node, with or without a budget.
pub(super) fn hold(cordon: &Cordon, pod: &PodInfo) -> Option<(Hold, bool)> {
    let (facts, key) = (cordon.facts, Key::new(&pod.namespace, &pod.owner.as_ref()?.name));
    cordon.unknowns.ask(facts.all(Kind::VirtualMachineInstance, Scope::Cluster));
    let machine = facts.get(|layer| &layer.virtual_machines, &key)?;
    let (why, proven) = match (&*machine.spec.eviction_strategy, machine.is_migratable()) {
        ("LiveMigrate", false) => (OperatorHold::NotMigratable, true),
        ("LiveMigrate" | "LiveMigrateIfPossible", true) if !cordon.can_move(pod) => {
            (OperatorHold::NoNodeToMigrateTo, false)
        }
        _ => return None,
    };
    Some((Hold::Other(Operator::KubeVirt, key, why), proven))
}
