//! Topology spread constraints that forbid, rather than prefer.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use planwatch_cluster::model::{Selector, Spread};
use planwatch_cluster::{NodeView, PodId, Shape};

use crate::census::{Census, Question};
use crate::objection::Objection;
use crate::placement::Placement;

/// One constraint, and how the pods that it counts are spread now.
pub(super) struct Skew<'a> {
    key: &'a str,
    census: Rc<Census>,
    /// The pod's own number, if it has one: a pod does not count against itself.
    id: Option<PodId>,
    /// The most pods that a domain may hold, not counting this one.
    most: i64,
    /// One of the pods that it counts may be anywhere.
    pub is_open: bool,
}

fn others(pods: &BTreeSet<PodId>, id: Option<PodId>) -> i64 {
    i64::try_from(pods.len()).unwrap_or(i64::MAX) - i64::from(id.is_some_and(|id| pods.contains(&id)))
}

pub(super) fn skews<'a>(placement: &Placement<'a>, pod: &'a Shape, id: Option<PodId>) -> Vec<Skew<'a>> {
    let facts = placement.facts;
    let skew = |(at, spread): (usize, &'a Spread)| {
        let mut selector = spread.label_selector.clone();
        if let Some(selector) = &mut selector {
            let shared = spread.match_label_keys.iter().filter_map(|key| Some((key.clone(), pod.label(key)?.into())));
            selector.match_labels.extend(shared);
        }
        let itself = i64::from(selector.as_ref().is_some_and(|selector| pod.matches(selector)));
        let selector = selector.filter(|selector| *selector != Selector::default());
        let mut shapes =
            selector.map(|selector| facts.pods.shapes_matching(Some(&pod.namespace), &selector)).unwrap_or_default();
        shapes.retain(|shape| !facts.pods.shape(*shape).is_deleting());
        let key = &spread.topology_key;
        let census =
            placement.census(Question { shapes, topology_key: key.clone(), spread: Some((Arc::clone(&pod.spec), at)) });

        let counts_node = |node: &NodeView| census.domain(node, placement.is_cordoned(node)).is_some();
        let domains = facts.domains(key);
        let mut empty = domains.iter().filter(|(value, _)| !census.domains.contains_key(value.as_str()));
        let has_empty = empty.any(|(_, nodes)| nodes.iter().any(|index| counts_node(&facts.nodes[*index])));
        let too_few = i64::try_from(census.domains.len()).is_ok_and(|domains| Some(domains) < spread.min_domains);
        let counts = census.domains.values().map(|pods| others(pods, id));
        let least = if has_empty || too_few { 0 } else { counts.min().unwrap_or(0) };
        let is_open = others(&census.anywhere, id) > 0;
        Skew { key, census, id, most: least.saturating_add(spread.max_skew) - itself, is_open }
    };
    let constraints = pod.spec.topology_spread_constraints.iter().enumerate();
    constraints.filter(|(_, own)| own.is_hard() && !own.topology_key.is_empty()).map(skew).collect()
}

impl<'a> Skew<'a> {
    pub fn objection(&self, node: &NodeView) -> Option<Objection<'a>> {
        let count = |domain| self.census.domains.get(domain).map_or(0, |pods| others(pods, self.id));
        let count = node.metadata.label(self.key).map(count);
        count
            .is_none_or(|count| count > self.most && !self.is_open)
            .then_some(Objection::Spread { key: self.key, count })
    }
}
