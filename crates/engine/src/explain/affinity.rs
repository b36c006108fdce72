//! Required affinity and anti-affinity between pods.

use std::collections::{BTreeMap, HashSet};

use super::Why;
use crate::Key;
use crate::model::{Labels, Meta, Node, Pod, PodSpec, PodTerm, label};
use crate::world::World;

/// A topology key and its value.
type Domain<'a> = (&'a str, &'a str);

/// Where the pods that are already placed draw or repel one more.
pub(super) struct Neighbourhood<'a> {
    attracting: &'a [PodTerm],
    drawn_to: HashSet<Domain<'a>>,
    /// The first of a group that is drawn to itself may go anywhere.
    is_first: bool,
    repelled_from: BTreeMap<Domain<'a>, String>,
}

pub(super) fn attracting(spec: &PodSpec) -> &[PodTerm] {
    spec.affinity.as_ref().map_or(&[], |affinity| &affinity.pod_affinity.required)
}

pub(super) fn repelling(spec: &PodSpec) -> &[PodTerm] {
    spec.affinity.as_ref().map_or(&[], |affinity| &affinity.pod_anti_affinity.required)
}

/// Whether a term of `owner`'s means `other`.
fn means(world: &World, term: &PodTerm, owner: &Meta, other: &Meta) -> bool {
    let by_label = term.namespace_selector.as_ref().map(|selector| {
        let known = world.snapshot.namespaces.get(&Key::new("", &other.namespace));
        let mut labels = known.map_or_else(Labels::new, |namespace| namespace.metadata.labels.clone());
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

fn domain<'a>(term: &'a PodTerm, node: &'a Node) -> Option<Domain<'a>> {
    Some((&term.topology_key, node.metadata.label(&term.topology_key)?))
}

impl<'a> Neighbourhood<'a> {
    pub fn new(world: &'a World, pod: &'a Pod) -> Self {
        let (own, attracting) = (&pod.metadata, attracting(&pod.spec));
        let draws = |other: &Meta| attracting.iter().all(|term| means(world, term, own, other));
        let (mut drawn_to, mut repelled_from) = (HashSet::new(), BTreeMap::new());
        for node in &world.nodes {
            for other in node.pods.iter().filter(|other| !std::ptr::eq(**other, pod)) {
                if draws(&other.metadata) {
                    drawn_to.extend(attracting.iter().filter_map(|term| domain(term, node)));
                }
                let ours = repelling(&pod.spec).iter().filter(|term| means(world, term, own, &other.metadata));
                let theirs = repelling(&other.spec).iter().filter(|term| means(world, term, &other.metadata, own));
                for (term, whose) in ours.map(|term| (term, "Its own")).chain(theirs.map(|term| (term, "That pod's"))) {
                    let message = format!(
                        "Pod {} is on the same {}. {whose} anti-affinity forbids that.",
                        other.metadata.key(),
                        term.topology_key
                    );
                    if let Some(domain) = domain(term, node) {
                        repelled_from.entry(domain).or_insert(message);
                    }
                }
            }
        }
        Self { attracting, is_first: drawn_to.is_empty() && draws(own), drawn_to, repelled_from }
    }

    pub fn objections(&self, node: &Node) -> Vec<Why> {
        let lonely = self.attracting.iter().filter_map(|term| match domain(term, node) {
            None => Some(format!("The node has no {} label, which the pod's affinity needs.", term.topology_key)),
            Some(domain) if self.is_first || self.drawn_to.contains(&domain) => None,
            Some(_) => Some(format!("No pod that its affinity asks for is on the same {}.", term.topology_key)),
        });
        let repelled = node
            .metadata
            .labels
            .iter()
            .filter_map(|(key, value)| self.repelled_from.get(&(key.as_str(), value.as_str())));
        lonely
            .map(|message| Why::new("PodAffinity", message))
            .chain(repelled.map(|message| Why::new("PodAntiAffinity", message)))
            .collect()
    }
}
