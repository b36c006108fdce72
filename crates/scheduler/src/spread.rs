//! Topology spread constraints that forbid, rather than prefer.

use std::borrow::Cow;
use std::rc::Rc;
use std::sync::Arc;

use planwatch_cluster::model::{Selector, Spread};
use planwatch_cluster::{NodeView, PodId, Shape};

use crate::census::{Census, Entry, Question};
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

/// How many pods one domain has, apart from this one.
fn others(pods: &[Entry], id: Option<PodId>) -> i64 {
    let has_itself = id.is_some_and(|id| pods.binary_search_by_key(&id, |(_, pod)| *pod).is_ok());
    i64::try_from(pods.len()).unwrap_or(i64::MAX) - i64::from(has_itself)
}

pub(super) fn skews<'a>(placement: &Placement<'a>, pod: &'a Shape, id: Option<PodId>) -> Vec<Skew<'a>> {
    let facts = placement.facts;
    let skew = |(at, spread): (usize, &'a Spread)| {
        let mut selector = spread.label_selector.as_ref().map(Cow::Borrowed);
        if let Some(selector) = selector.as_mut().filter(|_| !spread.match_label_keys.is_empty()) {
            let shared = spread.match_label_keys.iter().filter_map(|key| Some((key.clone(), pod.label(key)?.into())));
            selector.to_mut().match_labels.extend(shared);
        }
        let itself = i64::from(selector.as_ref().is_some_and(|selector| pod.matches(selector)));
        let selector = selector.filter(|selector| **selector != Selector::default());
        let mut shapes =
            selector.map(|selector| facts.pods.shapes_matching(Some(&pod.namespace), &selector)).unwrap_or_default();
        shapes.retain(|shape| !facts.pods.shape(*shape).is_deleting());
        let key = &spread.topology_key;
        let census = placement.census(Question {
            shapes,
            domains: facts.domain_ids(key),
            spread: Some((Arc::clone(&pod.spec), at)),
        });

        let counts_node = |node: &NodeView| census.domain(node, placement.is_cordoned(node)).is_some();
        let domains = facts.domains(key);
        let mut empty = domains.values().filter(|nodes| census.beside(&facts.nodes[nodes[0]]).next().is_none());
        let has_empty = empty.any(|nodes| nodes.iter().any(|index| counts_node(&facts.nodes[*index])));
        let is_too_few = |least| i64::try_from(census.by_domain().count()).is_ok_and(|domains| domains < least);
        let too_few = spread.min_domains.is_some_and(is_too_few);
        let least =
            if has_empty || too_few { 0 } else { census.by_domain().map(|pods| others(pods, id)).min().unwrap_or(0) };
        let is_open = census.anywhere.iter().any(|other| Some(*other) != id);
        Skew { key, census, id, most: least.saturating_add(spread.max_skew) - itself, is_open }
    };
    let constraints = pod.spec.topology_spread_constraints.iter().enumerate();
    constraints.filter(|(_, own)| own.is_hard() && !own.topology_key.is_empty()).map(skew).collect()
}

impl<'a> Skew<'a> {
    pub fn objection(&self, node: &NodeView) -> Option<Objection<'a>> {
        let count = self.census.in_domain_of(node).map(|pods| others(pods, self.id));
        count
            .is_none_or(|count| count > self.most && !self.is_open)
            .then_some(Objection::Spread { key: self.key, count })
    }
}
