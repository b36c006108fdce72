//! KubeVirt refuses the eviction of a virtual machine's pod, and migrates the machine instead. Before 1.6 it also keeps
//! a budget for each machine.
//!
//! It copies the cluster-wide eviction strategy into a machine as that starts (`setDefaultEvictionStrategy` in its source).
//! A machine that has none follows the setting of the moment.

use planwatch_cluster::model::{Budget, VirtualMachine};
use planwatch_cluster::{Facts, Key, Kind, PodInfo, Scope};

use crate::operators::cordon::Cordon;
use crate::operators::hold::{Hold, Operator, OperatorHold};
use crate::operators::presence::absence;

const CONTROLLER: &[(&str, &str)] = &[("kubevirt.io", "virt-controller")];

pub(super) fn is_launcher(pod: &PodInfo) -> bool {
    pod.is_owned_by(Kind::VirtualMachineInstance.name())
}

pub(super) fn owns(_: &Facts, budget: &Budget, pod: &PodInfo) -> bool {
    is_launcher(pod) && budget.metadata.owner().is_some_and(|owner| owner.kind == Kind::VirtualMachineInstance.name())
}

fn machine<'a>(facts: &Facts<'a>, pod: &PodInfo) -> Option<&'a VirtualMachine> {
    let owner = pod.owner.as_ref().filter(|_| is_launcher(pod))?;
    facts.get(|layer| &layer.virtual_machines, &Key::new(&pod.namespace, &owner.name))
}

/// Whether an eviction of the pod moves its machine without stopping it.
pub(super) fn migrates(facts: &Facts, pod: &PodInfo) -> bool {
    machine(facts, pod).is_some_and(|own| {
        matches!(&*own.spec.eviction_strategy, "LiveMigrate" | "LiveMigrateIfPossible") && own.is_migratable()
    })
}

/// What keeps the machine on its node, with or without a budget.
pub(super) fn hold(cordon: &Cordon, pod: &PodInfo) -> Option<(Hold, bool)> {
    let (facts, kind) = (cordon.facts, Kind::VirtualMachineInstance);
    cordon.unknowns.ask(facts.all(kind, Scope::Cluster));
    let machine = machine(facts, pod)?;
    let unread = |why| {
        cordon.note_unread(kind.checks(), why);
        None
    };
    let (why, proven) = match &*machine.spec.eviction_strategy {
        "LiveMigrate" if !machine.is_migratable() => (OperatorHold::NotMigratable, true),
        "External" => {
            return unread("with evictionStrategy External, another controller decides when a machine leaves");
        }
        "" if !machine.is_migratable() => {
            return unread(
                "a machine that cannot migrate has no evictionStrategy, and the cluster-wide one is not read",
            );
        }
        _ if !migrates(facts, pod) => return None,
        _ if !cordon.can_move(pod) => (OperatorHold::NoNodeToMigrateTo, false),
        _ => absence(cordon, CONTROLLER).map(|_| (OperatorHold::NothingMigrates, false))?,
    };
    Some((Hold::Other(Operator::KubeVirt, machine.metadata.key(), why), proven))
}
