//! Where the pods of some shapes are, by topology domain. A placement keeps each large count current as pods move, so
//! that placing one replica does not take a look at all the others.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;
use planwatch_cluster::{Demands, DomainIds, NodeView, PodId, ShapeId};

use crate::node::node_objections;
use crate::objection::Objection;

/// So few pods are counted anew each time. Most workloads are this small, and their counts would fill the memory.
const FEW: usize = 16;

/// What is counted, and where.
#[derive(Clone)]
pub(super) struct Question {
    pub shapes: Vec<ShapeId>,
    pub domains: DomainIds,
    /// The pod and the number of its spread constraint, if only the nodes that this heeds count.
    pub spread: Option<(Arc<Demands>, usize)>,
}

/// The domains and a pod's demands are known by their addresses, which each census holds on to.
type QuestionKey = (Vec<ShapeId>, usize, Option<(usize, usize)>);

/// A domain, and a pod in it.
pub(super) type Entry = (u32, PodId);

#[derive(Clone)]
pub(super) struct Census {
    question: Question,
    /// Sorted.
    pub placed: Vec<Entry>,
    /// Those that are taken to run on a node that is not known.
    pub anywhere: BTreeSet<PodId>,
}

#[derive(Clone, Default)]
pub(super) struct Censuses {
    all: Vec<Rc<Census>>,
    by_question: HashMap<QuestionKey, usize>,
    by_shape: HashMap<ShapeId, Vec<usize>>,
}

/// Where a pod is. A node comes with whether it is cordoned.
#[derive(Clone, Copy)]
pub(super) enum Whereabouts<'n> {
    On(&'n NodeView<'n>, bool),
    Anywhere,
    Nowhere,
}

impl Census {
    fn take<'n>(question: Question, pods: impl Iterator<Item = (PodId, Whereabouts<'n>)>) -> Self {
        let mut census = Self { question, placed: Vec::new(), anywhere: BTreeSet::new() };
        for (pod, place) in pods {
            match place {
                Whereabouts::On(node, cordoned) => census.placed.extend(census.domain(node, cordoned).zip(Some(pod))),
                Whereabouts::Anywhere => _ = census.anywhere.insert(pod),
                Whereabouts::Nowhere => {}
            }
        }
        census.placed.sort_unstable();
        census
    }

    /// The node's domain, if pods there count.
    pub fn domain(&self, node: &NodeView, cordoned: bool) -> Option<u32> {
        let domain = self.question.domains[node.index]?;
        let Some((spec, at)) = &self.question.spread else { return Some(domain) };
        let spread = &spec.topology_spread_constraints[*at];
        // Unless the constraint says otherwise, a cordoned or tainted node still counts, and keeps the minimum low.
        let rules_out = |objection: &Objection| match objection {
            Objection::Selector(_) => spread.node_affinity_policy != "Ignore",
            _ => spread.node_taints_policy == "Honor",
        };
        let counts =
            spec.hard_spread().all(|own| own.topology_key == spread.topology_key || node.has_label(&own.topology_key))
                && !node_objections(spec, spec.admitted(), node.node, cordoned).iter().any(rules_out);
        counts.then_some(domain)
    }

    /// The pods in the node's domain, if it is in one.
    pub fn in_domain_of(&self, node: &NodeView) -> Option<&[Entry]> {
        let domain = self.question.domains[node.index]?;
        let rest = &self.placed[self.placed.partition_point(|(own, _)| *own < domain)..];
        Some(&rest[..rest.partition_point(|(own, _)| *own == domain)])
    }

    pub fn beside(&self, node: &NodeView) -> impl Iterator<Item = PodId> + use<'_> {
        self.in_domain_of(node).into_iter().flatten().map(|(_, pod)| *pod)
    }

    /// The pods of each domain that has any.
    pub fn by_domain(&self) -> impl Iterator<Item = &[Entry]> {
        let mut rest = &self.placed[..];
        std::iter::from_fn(move || {
            let (domain, _) = rest.first()?;
            rest.split_off(..rest.partition_point(|(own, _)| own == domain))
        })
    }

    fn note(&mut self, pod: PodId, place: Whereabouts, is_there: bool) {
        match place {
            Whereabouts::Anywhere if is_there => _ = self.anywhere.insert(pod),
            Whereabouts::Anywhere => _ = self.anywhere.remove(&pod),
            Whereabouts::On(node, cordoned) => {
                let Some(domain) = self.domain(node, cordoned) else { return };
                match self.placed.binary_search(&(domain, pod)) {
                    Err(at) if is_there => self.placed.insert(at, (domain, pod)),
                    Ok(at) if !is_there => _ = self.placed.remove(at),
                    _ => {}
                }
            }
            Whereabouts::Nowhere => {}
        }
    }
}

impl Censuses {
    /// `pods` gives the pods of a shape, and `size` is how many the question's shapes have in all.
    pub fn get<'n, I>(&mut self, question: Question, size: usize, pods: impl Fn(ShapeId) -> I) -> Rc<Census>
    where
        I: Iterator<Item = (PodId, Whereabouts<'n>)>,
    {
        let shapes = question.shapes.clone();
        if size <= FEW {
            return Rc::new(Census::take(question, shapes.into_iter().flat_map(pods)));
        }
        let spread = question.spread.as_ref().map(|(spec, at)| (Arc::as_ptr(spec).addr(), *at));
        let key = (shapes, Rc::as_ptr(&question.domains).addr(), spread);
        let at = *self.by_question.entry(key).or_insert(self.all.len());
        if at == self.all.len() {
            let shapes = question.shapes.clone();
            for shape in &shapes {
                self.by_shape.entry(*shape).or_default().push(at);
            }
            self.all.push(Rc::new(Census::take(question, shapes.into_iter().flat_map(pods))));
        }
        Rc::clone(&self.all[at])
    }

    /// Notes that a pod has come to a place, or has left it.
    pub fn note(&mut self, pod: PodId, shape: ShapeId, place: Whereabouts, is_there: bool) {
        for at in self.by_shape.get(&shape).into_iter().flatten() {
            Rc::make_mut(&mut self.all[*at]).note(pod, place, is_there);
        }
    }
}
