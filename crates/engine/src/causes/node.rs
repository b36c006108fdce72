//! Why a node cannot take an upgrade pod.

use std::collections::BTreeSet;

use crate::facts::{Facts, NodeView};
use crate::model::{Condition, Node, PriorityClass, Taint, Toleration};
use crate::scheduling::{Objection, barring_taints, near_miss};
use crate::{Finding, Fix, Reason, text};

/// The taints that bar the pod and are there to stay.
pub(crate) fn lasting_taints<'a>(node: &'a Node, tolerations: &[Toleration]) -> Vec<&'a Taint> {
    let mut taints = barring_taints(node, tolerations);
    taints.retain(|taint| taint.is_lasting());
    taints
}

pub(crate) fn untolerated(who: &str, taints: &[&Taint], tolerations: &[Toleration]) -> Finding {
    let near: String = taints.iter().filter_map(|taint| near_miss(taint, tolerations)).collect();
    let noun = if taints.len() == 1 { "taint" } else { "taints" };
    Finding::new(Reason::UntoleratedTaint, format!("{who} does not tolerate the {noun} {}.{near}", text::list(taints)))
}

/// Why the node cannot run a pod with these tolerations just now, in the node's own words.
pub(crate) fn unavailable(node: &Node, tolerations: &[Toleration]) -> Option<String> {
    // The taints follow the condition by moments, and would change the message for the same cause.
    if let Some(ready) = node.not_ready() {
        return Some(format!("The node is not Ready: {}.", ready.quote()));
    }
    let taints = barring_taints(node, tolerations).into_iter().filter(|taint| taint.is_lifecycle());
    let taints: BTreeSet<String> = taints.map(ToString::to_string).collect();
    if taints.is_empty() {
        return None;
    }
    let taints = text::list(taints);
    let is_trouble =
        |condition: &&Condition| condition.kind.ends_with("Pressure") || condition.kind == "NetworkUnavailable";
    let conditions = text::list(node.status.conditions.iter().filter(is_trouble).map(Condition::quote));
    let reports = if conditions.is_empty() { String::new() } else { format!(" It reports {conditions}.") };
    Some(format!("The node takes no new pod while it has the taint {taints}.{reports}"))
}

/// Why the kubelet rejects a pod of this priority class, whatever it tolerates.
pub(crate) fn under_pressure(facts: &Facts, node: &Node, class: &str) -> Option<String> {
    let is_short = |condition: &&Condition| matches!(&*condition.kind, "DiskPressure" | "PIDPressure");
    let pressure = node.status.conditions.iter().find(is_short)?;
    let priority = PriorityClass::built_in(class).or_else(|| Some(facts.priority_class(class).ok()??.value));
    let is_critical = priority >= PriorityClass::built_in("system-cluster-critical");
    (!is_critical)
        .then(|| format!("The kubelet rejects every pod that is not critical while it reports {}.", pressure.quote()))
}

/// The other pods leave no room. What is free changes while the cause does not, so that is evidence.
pub(crate) fn full(facts: &Facts, objection: &Objection) -> Finding {
    let (what, evidence) = match objection {
        Objection::Shortage { resource, .. } if *resource == "pods" => ("no pod slot left".into(), String::new()),
        Objection::Shortage { resource, .. } => {
            (format!("too little {resource} free for the request that admission adds"), objection.message(facts, &[]))
        }
        _ => ("a pod that keeps the upgrade pod out".into(), objection.message(facts, &[])),
    };
    let detail = format!("The node has {what}, and no pod that the upgrade pod could preempt.");
    Finding::new(Reason::NodeFull, detail).quoting(&evidence)
}

pub(crate) fn misnamed(node: &NodeView) -> Option<&'static str> {
    if node.shares_hostname {
        return Some("Another node has the same kubernetes.io/hostname label, so SUC cannot tell them apart.");
    }
    node.misnamed.then_some(
        "The node's name is not its kubernetes.io/hostname label, so SUC deletes each Job that it makes for it.",
    )
}

pub(crate) fn left_cordoned<'a>(nodes: impl IntoIterator<Item = &'a str>, detail: &str) -> Finding {
    let command = format!("kubectl uncordon {}", text::nodes(nodes));
    Finding::new(Reason::NodeLeftCordoned, detail).fix([Fix::command("If the node is fit to run pods", command)])
}
