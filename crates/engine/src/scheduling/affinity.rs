//! Required affinity and anti-affinity between pods.

use std::collections::{HashMap, HashSet};

use super::{Objection, Placement};
use crate::facts::{Facts, PodId};
use crate::model::{Labels, Meta, Node, Pod, PodTerm, label};

/// A topology key and its value.
type Domain<'a> = (&'a str, &'a str);

/// Where the pods that are already placed draw or repel one more.
#[derive(Default)]
pub(super) struct Affinities<'a> {
    attracting: &'a [PodTerm],
    drawn_to: HashSet<Domain<'a>>,
    /// The first of a group that is drawn to itself may go anywhere.
    is_first: bool,
    /// A pod that it is drawn to may be anywhere.
    pub is_open: bool,
    /// The pods that keep it out of each domain, and whether by its own term.
    repelled_from: HashMap<Domain<'a>, Vec<(PodId, bool)>>,
    repelling_keys: Vec<&'a str>,
}

/// Whether a term of `owner`'s means `other`.
fn means(facts: &Facts, term: &PodTerm, owner: &Meta, other: &Meta) -> bool {
    let by_label = term.namespace_selector.as_ref().map(|selector| {
        let mut labels =
            facts.namespace(&other.namespace).map_or_else(|_| Labels::new(), |own| own.metadata.labels.clone());
        labels.insert(label::NAMESPACE.into(), other.namespace.clone());
        selector.matches(&labels)
    });
    let in_scope = term.namespaces.contains(&other.namespace)
        || by_label.unwrap_or(term.namespaces.is_empty() && owner.namespace == other.namespace);
    let agrees = |key: &String| owner.label(key).map(|own| other.label(key) == Some(own));
    in_scope
        && term.label_selector.as_ref().is_some_and(|selector| selector.matches(&other.labels))
        && term.match_label_keys.iter().all(|key| agrees(key) != Some(false))
        && term.mismatch_label_keys.iter().all(|key| agrees(key) != Some(true))
}

/// The pods that a term of `owner`'s means.
fn meant(facts: &Facts, term: &PodTerm, owner: &Meta) -> Vec<PodId> {
    let namespace = (term.namespaces.is_empty() && term.namespace_selector.is_none()).then_some(&*owner.namespace);
    let mut pods =
        term.label_selector.as_ref().map(|selector| facts.pods.matching(namespace, selector)).unwrap_or_default();
    pods.retain(|id| means(facts, term, owner, &facts.pods[*id].pod.metadata));
    pods
}

fn domain<'a>(term: &'a PodTerm, node: &'a Node) -> Option<Domain<'a>> {
    Some((&term.topology_key, node.metadata.label(&term.topology_key)?))
}

impl<'a> Affinities<'a> {
    /// `id` is the pod's own number, if it has one: a pod does not count against itself.
    pub fn new(placement: &Placement<'a>, pod: &'a Pod, id: Option<PodId>) -> Self {
        let (facts, own, attracting) = (placement.facts, &pod.metadata, pod.spec.attracting());
        let node_of = |other: PodId| placement.node_of(other).filter(|_| Some(other) != id);
        let draws = |other: &Meta| attracting.iter().all(|term| means(facts, term, own, other));
        let mut found = Self { attracting, ..Self::default() };
        for other in attracting.iter().take(1).flat_map(|term| meant(facts, term, own)) {
            found.is_open |= placement.is_anywhere(other) && Some(other) != id;
            if let Some(node) = node_of(other).filter(|_| draws(&facts.pods[other].pod.metadata)) {
                found.drawn_to.extend(attracting.iter().filter_map(|term| domain(term, node.node)));
            }
        }
        found.is_first = found.drawn_to.is_empty() && draws(own);

        let ours = pod
            .spec
            .repelling()
            .iter()
            .flat_map(|term| meant(facts, term, own).into_iter().map(move |id| (id, term, true)));
        let theirs = facts.pods.repelling(&own.labels);
        let theirs = theirs.filter(|(other, term)| means(facts, term, &facts.pods[*other].pod.metadata, own));
        for (other, term, is_ours) in ours.chain(theirs.map(|(other, term)| (other, term, false))) {
            if let Some(domain) = node_of(other).and_then(|node| domain(term, node.node)) {
                found.repelled_from.entry(domain).or_default().push((other, is_ours));
                if !found.repelling_keys.contains(&domain.0) {
                    found.repelling_keys.push(domain.0);
                }
            }
        }
        found
    }

    /// `counts` leaves out the pods that would be preempted.
    pub fn objections(&self, node: &'a Node, counts: impl Fn(PodId) -> bool) -> impl Iterator<Item = Objection<'a>> {
        let lonely = self.attracting.iter().filter_map(|term| match domain(term, node) {
            Some(domain) if self.is_first || self.is_open || self.drawn_to.contains(&domain) => None,
            found => Some(Objection::Affinity { key: &term.topology_key, has_label: found.is_some() }),
        });
        let repelled = self.repelling_keys.iter().filter_map(move |&key| {
            let holders = self.repelled_from.get(&(key, node.metadata.label(key)?))?;
            let &(holder, own) = holders.iter().find(|(holder, _)| counts(*holder))?;
            Some(Objection::AntiAffinity { holder, key, own })
        });
        lonely.chain(repelled)
    }
}
