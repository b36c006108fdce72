//! Why a node cannot take an upgrade pod.

use std::collections::BTreeSet;

use planwatch_cluster::{Facts, NodeView};
use planwatch_scheduler::{Objection, barring_taints, near_miss};

use crate::causes::cause::{Aside, Cause};
use crate::model::{Condition, Node, PriorityClass, Taint, Toleration};
use crate::report::edit::Edit;
use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;

/// The taints that bar the pod and are there to stay.
pub(crate) fn lasting_taints<'a>(node: &'a Node, tolerations: &[Toleration]) -> Vec<&'a Taint> {
    let mut taints = barring_taints(node, tolerations);
    taints.retain(|taint| taint.is_lasting());
    taints
}

/// `by_job` says that the tolerations are those of a Job's pod, and not the Plan's.
pub(crate) fn untolerated(taints: &[&Taint], tolerations: &[Toleration], by_job: bool) -> Cause {
    let near_misses = Aside(taints.iter().filter_map(|taint| near_miss(taint, tolerations)).collect());
    Cause::Untolerated { taints: taints.iter().map(ToString::to_string).collect(), by_job: Aside(by_job), near_misses }
}

/// Why the node cannot run a pod with these tolerations at the moment.
pub(crate) fn unavailable(node: &Node, tolerations: &[Toleration]) -> Option<Cause> {
    // The taints follow the condition within moments, and are the same cause.
    if let Some(ready) = node.not_ready() {
        return Some(Cause::NodeNotReady { condition: Aside(ready.quote()) });
    }
    let taints = barring_taints(node, tolerations).into_iter().filter(|taint| taint.is_lifecycle());
    let taints: BTreeSet<String> = taints.map(ToString::to_string).collect();
    let is_trouble =
        |condition: &&Condition| condition.kind.ends_with("Pressure") || condition.kind == "NetworkUnavailable";
    let conditions = Aside(node.status.conditions.iter().filter(is_trouble).map(Condition::quote).collect());
    (!taints.is_empty()).then(|| Cause::TemporaryTaints { taints: Vec::from_iter(taints), conditions })
}

/// Why the kubelet rejects a pod of this priority class, whatever it tolerates.
pub(crate) fn under_pressure(facts: &Facts, node: &Node, class: &str) -> Option<Cause> {
    let is_short = |condition: &&Condition| matches!(&*condition.kind, "DiskPressure" | "PIDPressure");
    let pressure = node.status.conditions.iter().find(is_short)?;
    let priority = PriorityClass::built_in(class).or_else(|| Some(facts.priority_class(class).ok()??.value));
    (priority < PriorityClass::built_in("system-cluster-critical"))
        .then(|| Cause::NodePressure { condition: pressure.quote() })
}

/// The other pods leave no room.
pub(crate) fn full(objection: &Objection) -> Cause {
    let resource = if let Objection::Shortage { resource, .. } = objection { Some(resource.to_string()) } else { None };
    Cause::NodeFull { resource }
}

pub(crate) fn misnamed(node: &NodeView) -> Option<Cause> {
    if node.shares_hostname { Some(Cause::SharedHostname) } else { node.misnamed.then_some(Cause::NameIsNotHostname) }
}

pub(crate) fn left_cordoned(nodes: Vec<String>, after_failure: bool) -> Finding {
    let finding = Finding::new(Cause::LeftCordoned { after_failure }).on(nodes.iter().map(String::as_str));
    finding.fix([Fix::edit(Purpose::Uncordon, Edit::Uncordon(nodes))])
}
