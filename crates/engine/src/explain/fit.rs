//! One pod against one node, by the scheduler's filters. It gives every reason, where the scheduler stops at the first.

use serde_json::json;

use super::affinity::{self, Neighbourhood};
use super::{Fit, Why, resources};
use crate::model::{Node, Pod, PodSpec, Selector, Taint, Toleration, admitted, label, untolerated};
use crate::rules::untolerated_taint::near_miss;
use crate::world::{NodeView, World};
use crate::{Coverage, Key, Kind};

const UNRENDERED: &str = "a value that is not rendered";

/// The tolerations that the DaemonSet controller adds. None is for a control-plane taint.
fn daemon_tolerations(spec: &PodSpec) -> Vec<Toleration> {
    let pressures = ["disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"];
    let pressures = pressures.into_iter().chain(spec.host_network.then_some("network-unavailable"));
    let pressures = pressures.map(|name| Toleration::exists(&format!("node.kubernetes.io/{name}"), "NoSchedule"));
    let outages = [Taint::NOT_READY, Taint::UNREACHABLE].map(|key| Toleration::exists(key, "NoExecute"));
    spec.tolerations.iter().cloned().chain(outages).chain(pressures).collect()
}

/// Whether a DaemonSet's pod belongs on each of the nodes.
pub(super) fn daemon_fits<'a>(spec: &PodSpec, nodes: impl IntoIterator<Item = &'a NodeView<'a>>) -> Vec<Fit> {
    let (tolerations, unrendered) = (daemon_tolerations(spec), is_unrendered(spec));
    let fit = |node: &NodeView| {
        let mut fit = belongs(spec, &tolerations, node);
        if unrendered {
            return unsure(Fit { name: fit.name, ..Fit::default() }, UNRENDERED);
        }
        if !spec.node_name.is_empty() && spec.node_name != node.name() {
            fit.reasons.push(Why::new("NodeSelectorMismatch", format!("The template names node {}.", spec.node_name)));
            (fit.fits, fit.notes) = (Some(false), Vec::new());
        }
        fit
    };
    nodes.into_iter().map(fit).collect()
}

/// Whether a value that decides where the pod goes is still a placeholder or a template's directive.
pub(super) fn is_unrendered(spec: &PodSpec) -> bool {
    let resources: Vec<_> = spec.all_containers().map(|container| &container.resources).collect();
    let PodSpec { node_name, node_selector, affinity, tolerations, priority_class_name, .. } = spec;
    let text = json!([node_name, node_selector, affinity, tolerations, priority_class_name, resources]).to_string();
    text.contains("${") || text.contains("{{")
}

fn unsure(mut fit: Fit, what: &str) -> Fit {
    fit.notes.push(format!("That depends on {what}; planwatch does not model it."));
    Fit { fits: None, ..fit }
}

/// Whether the pod belongs on the node at all: selectors, taints and a cordon.
fn belongs(spec: &PodSpec, tolerations: &[Toleration], node: &Node) -> Fit {
    let mismatch = |term: String| Why::new("NodeSelectorMismatch", format!("The node does not match {term}."));
    let mut reasons: Vec<Why> = spec.unmet_node_terms(node).into_iter().map(mismatch).collect();
    let cordon = Taint { key: Taint::CORDON.into(), effect: "NoSchedule".into(), ..Taint::default() };
    let is_cordon = |taint: &Taint| taint.key == cordon.key && taint.effect == cordon.effect;
    let (cordons, taints): (Vec<&Taint>, Vec<&Taint>) =
        untolerated(&node.spec.taints, tolerations).partition(|taint| is_cordon(taint));
    if !cordons.is_empty() || (node.spec.unschedulable && !tolerations.iter().any(|own| own.tolerates(&cordon))) {
        reasons.push(Why::new("Cordoned", "The node is cordoned."));
    }
    reasons.extend(taints.into_iter().map(|taint| {
        let near = near_miss(taint, &spec.tolerations).unwrap_or_default();
        Why::new("UntoleratedTaint", format!("The pod does not tolerate the taint {taint}.{near}"))
    }));

    let lasting = || node.spec.taints.iter().filter(|taint| taint.is_lasting());
    let admits = |taint: &Taint| {
        Some(format!("The taint {taint} is tolerated by {}.", tolerations.iter().find(|own| own.tolerates(taint))?))
    };
    let mut notes: Vec<String> = lasting().filter_map(admits).collect();
    if node.is_server() && lasting().next().is_none() {
        notes.push("This control-plane node has no taint, so nothing keeps the pod off it.".into());
    }
    notes.retain(|_| reasons.is_empty());
    Fit { name: node.name().into(), fits: Some(reasons.is_empty()), reasons, notes }
}

/// A pod, or the one that a template would make, ready to be tried on each node.
pub(super) struct Candidate<'a> {
    pod: &'a Pod,
    tolerations: Vec<Toleration>,
    priority: i64,
    neighbourhood: Neighbourhood<'a>,
    /// A constraint that is not modelled, and could still rule a node out.
    unmodelled: Option<&'static str>,
    /// The input has no pods at all, so those that its affinity asks for may well exist.
    lacks_company: bool,
    /// Something that is not modelled, and could turn any verdict.
    overriding: Option<&'static str>,
}

impl<'a> Candidate<'a> {
    pub fn new(world: &'a World, pod: &'a Pod, has_claims: bool) -> Self {
        let (spec, snapshot) = (&pod.spec, world.snapshot);
        let first = |found: &[(bool, &'static str)]| found.iter().find_map(|(present, what)| present.then_some(*what));
        let is_template = pod.metadata.name.is_empty();
        let terms = || affinity::attracting(spec).iter().chain(affinity::repelling(spec));
        let mut keys = terms().flat_map(|term| term.match_label_keys.iter().chain(&term.mismatch_label_keys));
        let mut namespace_terms = terms().filter_map(|term| term.namespace_selector.as_ref()).flat_map(Selector::terms);
        let is_elsewhere = |key: &Key| !snapshot.namespaces.contains_key(&Key::new("", &key.namespace));
        // A class that is not in the input may outrank any pod.
        let unknown = if spec.priority_class_name.is_empty() { 0 } else { i64::MAX };
        let priority = snapshot.priority_class(&spec.priority_class_name).map_or(unknown, |class| class.value);
        Self {
            pod,
            tolerations: admitted(spec.tolerations.clone()),
            priority: spec.priority.unwrap_or(priority),
            lacks_company: snapshot.pods.is_empty()
                && !snapshot.is_complete(Kind::Pod)
                && !affinity::attracting(spec).is_empty(),
            neighbourhood: Neighbourhood::new(world, pod),
            unmodelled: first(&[
                (
                    has_claims
                        || spec
                            .volumes
                            .iter()
                            .any(|own| own.persistent_volume_claim.is_some() || own.ephemeral.is_some()),
                    "its volumes",
                ),
                (
                    spec.topology_spread_constraints.iter().any(|own| own.when_unsatisfiable != "ScheduleAnyway"),
                    "its topology spread",
                ),
                (!spec.resource_claims.is_empty(), "its devices"),
                (!spec.scheduling_gates.is_empty(), "its scheduling gates"),
                (spec.resources.is_some(), "its pod-level resources"),
                (
                    matches!(snapshot.coverage.get(&Kind::Pod), Some(Coverage::Unreadable(_))),
                    "other pods, which cannot be listed",
                ),
            ]),
            overriding: first(&[
                (is_unrendered(spec), UNRENDERED),
                (
                    namespace_terms.any(|term| term.key != label::NAMESPACE) && snapshot.pods.keys().any(is_elsewhere),
                    "the labels of a namespace that was not read",
                ),
                (!matches!(&*spec.scheduler_name, "" | "default-scheduler"), "another scheduler"),
                (is_template && !spec.runtime_class_name.is_empty(), "its runtime class"),
                (is_template && !spec.node_name.is_empty(), "its nodeName, which bypasses the scheduler"),
                (
                    is_template && keys.any(|key| !pod.metadata.labels.contains_key(key)),
                    "a label that its controller adds",
                ),
            ]),
        }
    }

    pub fn fit(&self, node: &NodeView) -> Fit {
        let spec = &self.pod.spec;
        let mut fit = belongs(spec, &self.tolerations, node);
        let others: Vec<&Pod> = node.pods.iter().copied().filter(|other| !std::ptr::eq(*other, self.pod)).collect();
        let crowding = [
            self.neighbourhood.objections(node),
            resources::shortages(spec, node, &others),
            resources::port_clashes(spec, &others),
        ]
        .concat();
        let may_preempt = others.iter().any(|other| other.spec.priority.unwrap_or(0) < self.priority);
        let shares_with_pod_level = others.iter().any(|other| other.spec.resources.is_some());
        let unknown = self.overriding.or(match (fit.reasons.is_empty(), crowding.is_empty()) {
            (true, true) => self.unmodelled.or(shares_with_pod_level.then_some("another pod's pod-level resources")),
            (true, false) if self.lacks_company => Some("pods that are not in the input"),
            (true, false) => may_preempt.then_some("whether it preempts another pod"),
            (false, _) => None,
        });
        fit.reasons.extend(crowding);
        fit.fits = Some(fit.reasons.is_empty());
        fit.notes.retain(|_| fit.reasons.is_empty());
        if let Some(what) = unknown { unsure(fit, what) } else { fit }
    }
}
