//! Where the pods of some shapes are, by topology domain. A placement keeps each count current as pods move, so that
//! placing one replica does not take a look at all the others.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use compact_str::CompactString;
use foldhash::HashMap;
use planwatch_cluster::{Demands, NodeView, PodId, ShapeId};

use crate::node::node_objections;
use crate::objection::Objection;

/// What is counted, and where.
#[derive(Clone)]
pub(super) struct Question {
    pub shapes: Vec<ShapeId>,
    pub topology_key: String,
    /// The pod and the number of its spread constraint, if only the nodes that this heeds count.
    pub spread: Option<(Arc<Demands>, usize)>,
}

/// A pod's demands are known by their address, which each census holds on to.
type QuestionKey = (Vec<ShapeId>, String, Option<(usize, usize)>);

#[derive(Clone)]
pub(super) struct Census {
    question: Question,
    /// By the value of the topology key. None is empty.
    pub domains: HashMap<CompactString, BTreeSet<PodId>>,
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
    /// The node's domain, if pods there count.
    pub fn domain<'n>(&self, node: &'n NodeView, cordoned: bool) -> Option<&'n str> {
        let domain = node.metadata.label(&self.question.topology_key)?;
        let Some((spec, at)) = &self.question.spread else { return Some(domain) };
        let spread = &spec.topology_spread_constraints[*at];
        // Unless the constraint says otherwise, a cordoned or tainted node still counts, and keeps the minimum low.
        let rules_out = |objection: &Objection| match objection {
            Objection::Selector(_) => spread.node_affinity_policy != "Ignore",
            _ => spread.node_taints_policy == "Honor",
        };
        let counts = spec.hard_spread().all(|own| node.has_label(&own.topology_key))
            && !node_objections(spec, spec.admitted(), node.node, cordoned).iter().any(rules_out);
        counts.then_some(domain)
    }

    /// The pods in the node's domain.
    pub fn beside(&self, node: &NodeView) -> impl Iterator<Item = PodId> + use<'_> {
        let domain = node.metadata.label(&self.question.topology_key);
        domain.and_then(|domain| self.domains.get(domain)).into_iter().flatten().copied()
    }

    fn note(&mut self, pod: PodId, place: Whereabouts, is_there: bool) {
        match place {
            Whereabouts::Anywhere if is_there => _ = self.anywhere.insert(pod),
            Whereabouts::Anywhere => _ = self.anywhere.remove(&pod),
            Whereabouts::On(node, cordoned) => match self.domain(node, cordoned) {
                Some(domain) if is_there => _ = self.domains.entry(domain.into()).or_default().insert(pod),
                Some(domain) if self.domains.get_mut(domain).is_some_and(|own| own.remove(&pod) && own.is_empty()) => {
                    self.domains.remove(domain);
                }
                _ => {}
            },
            Whereabouts::Nowhere => {}
        }
    }
}

impl Censuses {
    /// `pods` gives the pods of a shape, for a question that is new.
    pub fn get<'n, I>(&mut self, question: Question, pods: impl Fn(ShapeId) -> I) -> Rc<Census>
    where
        I: Iterator<Item = (PodId, Whereabouts<'n>)>,
    {
        let spread = question.spread.as_ref().map(|(spec, at)| (Arc::as_ptr(spec).addr(), *at));
        let key = (question.shapes.clone(), question.topology_key.clone(), spread);
        let at = *self.by_question.entry(key).or_insert(self.all.len());
        if at == self.all.len() {
            let mut census = Census { question, domains: HashMap::default(), anywhere: BTreeSet::new() };
            for shape in census.question.shapes.clone() {
                self.by_shape.entry(shape).or_default().push(at);
                pods(shape).for_each(|(pod, place)| census.note(pod, place, true));
            }
            self.all.push(Rc::new(census));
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
