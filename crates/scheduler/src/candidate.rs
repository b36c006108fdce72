//! One pod, ready to be tried on each node of a placement.

use std::borrow::Cow;
use std::rc::Rc;

use planwatch_cluster::model::{NodeTerms, Toleration};
use planwatch_cluster::{NodeView, PodId, PodInfo, Unknown};

use crate::affinity::Affinities;
use crate::node::node_objections;
use crate::objection::Objection;
use crate::placement::Placement;
use crate::resources::{HostPort, clash, host_ports};
use crate::spread::{Skew, skews};
use crate::unmodelled;
use crate::vacancies::{Reach, When, is_enough, preempts_below};
use crate::volumes::Volumes;

const PREEMPTION: &str = "whether it preempts another pod";

pub struct Verdict<'a> {
    pub objections: Vec<Objection<'a>>,
    /// What could turn it, and is not modelled.
    pub doubt: Option<&'static str>,
}

impl Verdict<'_> {
    /// `None` is "could not tell".
    pub fn fits(&self) -> Option<bool> {
        self.doubt.is_none().then_some(self.objections.is_empty())
    }
}

/// A quick test that needs no [`Candidate`]. If it fails, the pod certainly fits on no node, or not on `only`.
pub fn may_fit<'a>(placement: &Placement<'a>, id: PodId, only: Option<&NodeView<'a>>) -> bool {
    let (facts, pod) = (placement.facts, &placement.facts.pods[id]);
    let (reach, wanted) = (Reach::of(facts, pod, When::AfterPreemption), pod.spec.requests.basics());
    let has_room = match only {
        Some(node) => is_enough(placement.vacancy(node, reach), wanted),
        None => placement.first_vacant(0, reach, wanted).is_some(),
    };
    has_room
        || placement.node_of(id).is_some_and(|own| reach.includes(own, placement.is_cordoned(own)))
        || unmodelled::overriding(facts, pod).is_some()
}

pub struct Candidate<'p, 'a> {
    placement: &'p Placement<'a>,
    pub pod: &'a PodInfo,
    /// Its own number, if it exists. It takes no room from itself.
    id: Option<PodId>,
    /// As admission leaves them.
    pub tolerations: &'a [Toleration],
    ports: Vec<HostPort<'a>>,
    affinities: Affinities<'a>,
    skews: Vec<Skew<'a>>,
    volumes: Volumes<'a>,
    constraint: Option<&'static str>,
    overriding: Option<&'static str>,
}

impl<'p, 'a> Candidate<'p, 'a> {
    /// `pod` is one of the cluster's, or one that a template would make.
    pub fn new(placement: &'p Placement<'a>, pod: &'a PodInfo) -> Self {
        Self::numbered(placement, pod, placement.facts.pods.find(&pod.namespace, &pod.name))
    }

    pub fn of(placement: &'p Placement<'a>, id: PodId) -> Self {
        Self::numbered(placement, &placement.facts.pods[id], Some(id))
    }

    fn numbered(placement: &'p Placement<'a>, pod: &'a PodInfo, id: Option<PodId>) -> Self {
        let (facts, spec) = (placement.facts, &pod.spec);
        let (affinities, skews) = (Affinities::new(placement, pod, id), skews(placement, pod, id));
        let volumes = Volumes::new(facts, pod);
        let is_open = affinities.is_open || skews.iter().any(|skew| skew.is_open);
        let constraint = unmodelled::constraint(spec).or(volumes.doubt).or(is_open.then_some("where other pods go"));
        Self {
            placement,
            pod,
            id,
            tolerations: spec.admitted(),
            ports: host_ports(spec).collect(),
            affinities,
            skews,
            volumes,
            constraint,
            overriding: unmodelled::overriding(facts, pod),
        }
    }

    /// What is not known of the room for its volumes.
    pub fn volume_limits(&self) -> Option<Unknown> {
        self.volumes.limits()
    }

    /// Whether no node can be said for certain to take it.
    pub fn is_in_doubt(&self) -> bool {
        self.constraint.or(self.overriding).is_some()
    }

    /// The nodes that are worth trying. Any other lacks a label that the pod or one of its volumes demands.
    pub fn nodes(&self) -> Rc<[usize]> {
        let (facts, spec) = (self.placement.facts, &self.pod.spec);
        let plain = spec.node_selector.iter().map(|(key, value)| (key.as_str(), value.as_str()));
        let demands =
            plain.chain(spec.node_terms().into_iter().chain(self.volumes.terms()).flat_map(NodeTerms::demands));
        let having = demands.map(|(key, value)| facts.domains(key).get(value).cloned().unwrap_or_default());
        having.min_by_key(|nodes| nodes.len()).unwrap_or_else(|| facts.all_nodes())
    }

    /// Those of its nodes that may have room, in order, from the index `start` round to the one before it. Each of the
    /// others is too full, or has a taint or a cordon that the pod does not tolerate.
    pub fn nodes_with_room(&self, when: When, start: usize) -> impl Iterator<Item = &'a NodeView<'a>> {
        let (placement, nodes) = (self.placement, self.nodes());
        let (reach, wanted) = (Reach::of(placement.facts, self.pod, when), self.pod.spec.requests.basics());
        let own = self.id.and_then(|id| placement.node_of(id)).map(|node| node.index);
        // The list and the tree each skip to the other's next node, until they agree.
        let first = move |mut from: usize| loop {
            let listed = *nodes.get(nodes.partition_point(|node| *node < from))?;
            let vacant =
                if self.overriding.is_some() { Some(listed) } else { placement.first_vacant(listed, reach, wanted) };
            from = vacant.into_iter().chain(own.filter(|own| *own >= listed)).min()?;
            if from == listed {
                return Some(listed);
            }
        };
        let mut ranges = [start..usize::MAX, 0..start].into_iter().peekable();
        std::iter::from_fn(move || {
            loop {
                let range = ranges.peek_mut()?;
                if let Some(node) = first(range.start).filter(|node| range.contains(node)) {
                    range.start = node + 1;
                    return Some(&placement.facts.nodes[node]);
                }
                ranges.next();
            }
        })
    }

    pub fn verdict(&self, node: &NodeView<'a>) -> Verdict<'a> {
        let mut objections =
            node_objections(&self.pod.spec, self.tolerations, node.node, self.placement.is_cordoned(node));
        objections.extend(self.volumes.objections(node));
        let room = self.room(node);
        let doubt = match (objections.is_empty(), room.objections.is_empty()) {
            (true, true) => self.constraint.or(room.doubt),
            (true, false) => room.doubt,
            (false, _) => None,
        };
        objections.extend(room.objections);
        Verdict { objections, doubt: self.overriding.or(doubt) }
    }

    /// The part of the verdict that comes from the other pods.
    pub fn room(&self, node: &NodeView<'a>) -> Verdict<'a> {
        let (pods, here) = (&self.placement.facts.pods, self.placement.pods_on(node));
        let itself = self.id.filter(|id| self.placement.node_of(*id).is_some_and(|own| own.index == node.index));
        let objections = self.crowding(node, itself.as_slice());
        let doubt = if objections.is_empty() {
            let is_unknown = pods.has_pod_level_resources && here.iter().any(|id| pods[*id].spec.resources.is_some());
            is_unknown.then_some("another pod's pod-level resources")
        } else {
            let below = preempts_below(self.placement.facts, self.pod);
            let is_victim = |id: &PodId| pods[*id].spec.priority.unwrap_or(0) < below;
            let here = if below > pods.lowest_priority { here } else { &[] };
            let victims: Vec<PodId> = here.iter().copied().filter(|id| is_victim(id) || Some(*id) == itself).collect();
            (victims.len() > itself.iter().len() && self.crowding(node, &victims).is_empty()).then_some(PREEMPTION)
        };
        Verdict { objections, doubt }
    }

    /// What stands in its way on the node once the pods in `gone` have left.
    fn crowding(&self, node: &NodeView<'a>, gone: &[PodId]) -> Vec<Objection<'a>> {
        let pods = &self.placement.facts.pods;
        let mut objections = self.affinities.objections(node, |id| !gone.contains(&id));
        // Preemption could lower a count too, which is not modelled.
        let preempts = gone.iter().any(|id| Some(*id) != self.id);
        objections.extend(
            self.skews.iter().filter_map(|skew| skew.objection(node)).filter(|own| !(preempts && own.is_crowding())),
        );
        let mut free = Cow::Borrowed(self.placement.free(node));
        for id in gone {
            free.to_mut().add(&pods[*id].spec.requests, 1);
        }
        // A Node written by hand may have no status at all.
        let short = self.pod.spec.requests.beyond(&free).filter(|_| !node.status.allocatable.is_empty());
        objections.extend(short.map(|(resource, wanted, free)| Objection::Shortage { resource, wanted, free }));
        objections.extend(self.ports.iter().filter_map(|&port| {
            let holds = |id: &&PodId| !gone.contains(id) && host_ports(&pods[**id].spec).any(|own| clash(own, port));
            let holder = *self.placement.pods_on(node).iter().find(holds)?;
            Some(Objection::HostPort { holder, number: port.0, protocol: port.1 })
        }));
        objections
    }
}
