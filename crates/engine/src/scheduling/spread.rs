//! Topology spread constraints that forbid, rather than prefer.

use std::collections::HashMap;

use super::{Objection, Placement, node_objections};
use crate::facts::{NodeView, PodId};
use crate::model::{Pod, Spread, Toleration};

/// One constraint, and how the pods that it counts are spread now.
pub(super) struct Skew<'a> {
    key: &'a str,
    counts: HashMap<&'a str, i64>,
    /// The most pods that a domain may hold, not counting this one.
    most: i64,
    /// One of the pods that it counts may be anywhere.
    pub is_open: bool,
}

/// `id` is the pod's own number, if it has one: a pod does not count against itself.
pub(super) fn skews<'a>(
    placement: &Placement<'a>,
    pod: &'a Pod,
    id: Option<PodId>,
    tolerations: &[Toleration],
) -> Vec<Skew<'a>> {
    let facts = placement.facts;
    let skew = |spread: &'a Spread| {
        // Unless the constraint says otherwise, a cordoned or tainted node still counts, and keeps the minimum low.
        let counts_node = |node: &NodeView<'a>| {
            let rules_out = |objection: &Objection| match objection {
                Objection::Selector(_) => spread.node_affinity_policy != "Ignore",
                _ => spread.node_taints_policy == "Honor",
            };
            pod.spec.hard_spread().all(|own| node.has_label(&own.topology_key))
                && !node_objections(&pod.spec, tolerations, node.node, placement.is_cordoned(node))
                    .iter()
                    .any(rules_out)
        };
        let mut selector = spread.label_selector.clone();
        if let Some(selector) = &mut selector {
            let shared = spread.match_label_keys.iter().filter_map(|key| pod.metadata.labels.get_key_value(key));
            selector.match_labels.extend(shared.map(|(key, value)| (key.clone(), value.clone())));
        }
        let itself = i64::from(selector.as_ref().is_some_and(|selector| selector.matches(&pod.metadata.labels)));
        let selector = selector.filter(|selector| !selector.terms().is_empty());
        let mut others =
            selector.map(|own| facts.pods.matching(Some(&pod.metadata.namespace), &own)).unwrap_or_default();
        others.retain(|other| Some(*other) != id && !facts.pods[*other].pod.metadata.is_deleting());

        let mut counts: HashMap<&str, i64> = HashMap::new();
        for node in others.iter().filter_map(|other| placement.node_of(*other)).filter(|node| counts_node(node)) {
            *counts.entry(node.node.metadata.label(&spread.topology_key).unwrap_or_default()).or_default() += 1;
        }
        let domains = facts.domains(&spread.topology_key);
        let mut empty = domains.iter().filter(|(value, _)| !counts.contains_key(value.as_str()));
        let has_empty = empty.any(|(_, nodes)| nodes.iter().any(|index| counts_node(&facts.nodes[*index])));
        let too_few = i64::try_from(counts.len()).is_ok_and(|domains| Some(domains) < spread.min_domains);
        let least = if has_empty || too_few { 0 } else { counts.values().copied().min().unwrap_or(0) };
        let is_open = others.iter().any(|other| placement.is_anywhere(*other));
        Skew { key: &spread.topology_key, counts, most: least.saturating_add(spread.max_skew) - itself, is_open }
    };
    pod.spec.hard_spread().filter(|spread| !spread.topology_key.is_empty()).map(skew).collect()
}

impl<'a> Skew<'a> {
    pub fn objection(&self, node: &NodeView) -> Option<Objection<'a>> {
        let count = node.metadata.label(self.key).map(|domain| self.counts.get(domain).copied().unwrap_or(0));
        count
            .is_none_or(|count| count > self.most && !self.is_open)
            .then_some(Objection::Spread { key: self.key, count })
    }
}
