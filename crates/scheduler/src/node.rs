//! Whether a pod belongs on a node at all, whatever else runs there: selectors, taints and a cordon.

use std::sync::LazyLock;

use planwatch_cluster::model::{Node, PodSpec, Taint, Toleration, untolerated};

use crate::objection::Objection;

fn is_cordon(taint: &Taint) -> bool {
    taint.key == Taint::CORDON && taint.effect == "NoSchedule"
}

pub fn is_cordoned(node: &Node) -> bool {
    node.spec.unschedulable || node.spec.taints.iter().any(is_cordon)
}

pub(super) fn tolerates_a_cordon(tolerations: &[Toleration]) -> bool {
    static CORDON: LazyLock<[Taint; 1]> =
        LazyLock::new(|| [Taint { key: Taint::CORDON.into(), effect: "NoSchedule".into(), ..Taint::default() }]);
    untolerated(&*CORDON, tolerations).next().is_none()
}

/// The taints that keep a pod with these tolerations off the node, in a fixed order. A cordon is not among them.
pub fn barring_taints<'a>(node: &'a Node, tolerations: &[Toleration]) -> Vec<&'a Taint> {
    let mut taints: Vec<&Taint> =
        untolerated(&node.spec.taints, tolerations).filter(|taint| !is_cordon(taint)).collect();
    taints.sort_by_key(|taint| (&taint.key, &taint.effect));
    taints
}

pub fn node_objections<'a>(
    spec: &PodSpec,
    tolerations: &[Toleration],
    node: &'a Node,
    cordoned: bool,
) -> Vec<Objection<'a>> {
    let mut objections: Vec<Objection> = spec.unmet_node_terms(node).into_iter().map(Objection::Selector).collect();
    objections.extend((cordoned && !tolerates_a_cordon(tolerations)).then_some(Objection::Cordoned));
    objections.extend(barring_taints(node, tolerations).into_iter().map(Objection::Taint));
    objections
}

/// A template's tolerations with those that the DaemonSet controller adds. None is for a control-plane taint.
pub fn daemon_tolerations(spec: &PodSpec) -> Vec<Toleration> {
    let pressures = ["disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"];
    let pressures = pressures.into_iter().chain(spec.host_network.then_some("network-unavailable"));
    let pressures = pressures.map(|name| Toleration::exists(&format!("node.kubernetes.io/{name}"), "NoSchedule"));
    let outages = [Taint::NOT_READY, Taint::UNREACHABLE].map(|key| Toleration::exists(key, "NoExecute"));
    spec.tolerations.iter().cloned().chain(outages).chain(pressures).collect()
}
