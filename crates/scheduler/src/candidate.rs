//! One pod, ready to be tried on each node of a placement.

use std::borrow::Cow;
use std::rc::Rc;

use planwatch_cluster::model::{NodeTerms, PriorityClass, Toleration};
use planwatch_cluster::{NodeView, PodId, PodInfo};

use crate::affinity::Affinities;
use crate::node::node_objections;
use crate::objection::Objection;
use crate::placement::Placement;
use crate::resources::{HostPort, clash, host_ports};
use crate::spread::{Skew, skews};
use crate::unmodelled;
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

    /// It may preempt pods of a priority below this.
    fn preempts_below(&self) -> i64 {
        let (spec, name) = (&self.pod.spec, &*self.pod.spec.priority_class_name);
        let class = self.placement.facts.priority_class(name).ok().flatten();
        // A class that is not known may outrank any pod.
        let unknown = if name.is_empty() { 0 } else { i64::MAX };
        let priority = spec.priority.or(class.map(|class| class.value)).or(PriorityClass::built_in(name));
        let never = spec.preemption_policy == "Never" || class.is_some_and(|class| class.preemption_policy == "Never");
        if never { i64::MIN } else { priority.unwrap_or(unknown) }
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
            let below = self.preempts_below();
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
