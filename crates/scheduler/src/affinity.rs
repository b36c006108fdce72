//! Required affinity and anti-affinity between pods.

use std::collections::BTreeMap;
use std::rc::Rc;

use planwatch_cluster::model::{PodTerm, label};
use planwatch_cluster::{Facts, NodeView, PodId, Shape, ShapeId};

use crate::census::{Census, Question};
use crate::objection::Objection;
use crate::placement::Placement;

/// Where the pods that are already placed draw or repel one more.
pub(super) struct Affinities<'a> {
    /// The pod's own number, if it has one: a pod does not count against itself.
    id: Option<PodId>,
    /// Each topology key, and the pods that all of its terms mean.
    drawn_to: Vec<(&'a str, Rc<Census>)>,
    /// The first of a group that is drawn to itself may go anywhere.
    is_first: bool,
    /// A pod that it is drawn to may be anywhere.
    pub is_open: bool,
    /// Each topology key, the pods that keep it out of their domains, and whether by its own term.
    repelled_from: Vec<(&'a str, Rc<Census>, bool)>,
}

/// Whether a term of `owner`'s means `other`.
fn means(facts: &Facts, term: &PodTerm, owner: &Shape, other: &Shape) -> bool {
    let by_label = term.namespace_selector.as_ref().map(|selector| {
        let namespace = facts.namespace(&other.namespace).ok();
        selector.accepts(
            |key| if key == label::NAMESPACE { Some(&other.namespace) } else { namespace?.metadata.label(key) },
        )
    });
    let in_scope = term.namespaces.iter().any(|namespace| **namespace == *other.namespace)
        || by_label.unwrap_or(term.namespaces.is_empty() && owner.namespace == other.namespace);
    let agrees = |key: &String| owner.label(key).map(|own| other.label(key) == Some(own));
    in_scope
        && term.label_selector.as_ref().is_some_and(|selector| other.matches(selector))
        && term.match_label_keys.iter().all(|key| agrees(key) != Some(false))
        && term.mismatch_label_keys.iter().all(|key| agrees(key) != Some(true))
}

/// The pods that a term of `owner`'s means.
fn meant(facts: &Facts, term: &PodTerm, owner: &Shape) -> Vec<ShapeId> {
    let Some(selector) = &term.label_selector else { return Vec::new() };
    let mut shapes = facts.pods.shapes_matching(term.only_namespace(&owner.namespace), selector);
    shapes.retain(|shape| means(facts, term, owner, facts.pods.shape(*shape)));
    shapes
}

impl<'a> Affinities<'a> {
    pub fn new(placement: &Placement<'a>, pod: &'a Shape, id: Option<PodId>) -> Self {
        let (facts, attracting) = (placement.facts, pod.spec.attracting());
        let census =
            |shapes, key: &str| placement.census(Question { shapes, domains: facts.domain_ids(key), spread: None });
        let is_other = |other: &PodId| Some(*other) != id;

        let draws = |other: &Shape| attracting.iter().all(|term| means(facts, term, pod, other));
        let mut drawing = attracting.first().map(|term| meant(facts, term, pod)).unwrap_or_default();
        drawing.retain(|shape| draws(facts.pods.shape(*shape)));
        let keys = attracting.iter().map(|term| &*term.topology_key);
        let drawn_to: Vec<_> = keys.map(|key| (key, census(drawing.clone(), key))).collect();

        let mut theirs: BTreeMap<&str, Vec<ShapeId>> = BTreeMap::new();
        for (shape, term) in facts.pods.repelling(pod) {
            if means(facts, term, facts.pods.shape(shape), pod) {
                theirs.entry(&term.topology_key).or_default().push(shape);
            }
        }
        let ours = pod.spec.repelling().iter().map(|term| (&*term.topology_key, meant(facts, term, pod), true));
        let repelling = ours.chain(theirs.into_iter().map(|(key, shapes)| (key, shapes, false)));
        Self {
            id,
            is_first: drawn_to.iter().all(|(_, own)| !own.placed.iter().any(|(_, other)| is_other(other)))
                && draws(pod),
            is_open: drawn_to.iter().any(|(_, own)| own.anywhere.iter().any(is_other)),
            drawn_to,
            repelled_from: repelling.map(|(key, shapes, is_ours)| (key, census(shapes, key), is_ours)).collect(),
        }
    }

    /// `counts` leaves out the pods that would be preempted.
    pub fn objections(&self, node: &NodeView, counts: impl Fn(PodId) -> bool) -> Vec<Objection<'a>> {
        let is_other = |other: &PodId| Some(*other) != self.id;
        let mut objections = Vec::new();
        for (key, drawing) in &self.drawn_to {
            let has_label = node.has_label(key);
            if !(has_label && (self.is_first || self.is_open || drawing.beside(node).any(|other| is_other(&other)))) {
                objections.push(Objection::Affinity { key, has_label });
            }
        }
        for &(key, ref repelling, own) in &self.repelled_from {
            let is_told =
                objections.iter().any(|told| matches!(told, Objection::AntiAffinity { key: same, .. } if *same == key));
            let holder = repelling.beside(node).find(|other| is_other(other) && counts(*other));
            objections.extend(holder.filter(|_| !is_told).map(|holder| Objection::AntiAffinity { holder, key, own }));
        }
        objections
    }
}
