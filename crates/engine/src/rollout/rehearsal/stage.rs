//! The cluster in the middle of a rehearsal: where the pods are, which wait for a node, and what each budget has left.

use foldhash::HashMap;

use super::budgets::{Allowance, Health, health};
use super::{Bar, Obstacle, Shortfall, Stall};
use crate::facts::{Facts, NodeView, PodId};
use crate::scheduling::{Candidate, Objection, Placement};
use crate::{Key, Kind, Scope};

pub(super) struct Stage<'a> {
    pub facts: &'a Facts<'a>,
    pub placement: Placement<'a>,
    /// The pods that fit nowhere so far.
    pub pending: Vec<PodId>,
    /// Whether a pod that has long been unready is taken to recover.
    hopeful: bool,
    /// Each budget that has come up, with `healthy` kept current.
    budgets: HashMap<usize, Allowance>,
}

impl<'a> Stage<'a> {
    pub fn new(placement: &Placement<'a>, hopeful: bool) -> Self {
        let facts = placement.facts;
        let mut stage =
            Self { facts, placement: placement.clone(), pending: Vec::new(), hopeful, budgets: HashMap::default() };
        for (id, view) in facts.pods.iter() {
            if view.is_deleting() {
                stage.placement.put(id, None);
            } else if view.is_live() && !view.is_bound() && !facts.budgets_over(view).is_empty() {
                stage.pending.push(id);
            }
        }
        stage
    }

    pub fn allowance(&mut self, budget: usize) -> &mut Allowance {
        self.budgets.entry(budget).or_insert_with(|| {
            let own = Allowance::of(self.facts, self.facts.budgets[budget]);
            if self.hopeful { Allowance { healthy: own.healthy + own.ailing, ailing: 0, ..own } } else { own }
        })
    }

    pub fn has_one_to_spare(&mut self, budget: usize) -> bool {
        let own = self.allowance(budget);
        own.expected > 0 && own.healthy > own.desired
    }

    /// Whether the pod, or its replacement, counts as healthy while it has a node.
    pub fn counts(&self, id: PodId) -> bool {
        let pod = &self.facts.pods[id];
        self.hopeful || !pod.is_bound() || health(self.facts, pod) != Health::Unready
    }

    /// Notes that a pod has lost its node, with -1, or that its replacement has one, with 1.
    pub fn tally(&mut self, id: PodId, change: i64) {
        if self.counts(id) {
            for budget in self.facts.budgets_over(&self.facts.pods[id]) {
                self.allowance(*budget).healthy += change;
            }
        }
    }

    pub fn is_replaced(&self, id: PodId) -> bool {
        self.facts.pods[id].owner.is_some()
    }

    /// The pods that must be ready before a StatefulSet that keeps to its order makes this one again.
    pub fn predecessors(&self, id: PodId) -> impl Iterator<Item = PodId> + use<'a> {
        let (facts, pod) = (self.facts, &self.facts.pods[id]);
        let name = pod.name.rsplit_once('-').filter(|_| pod.is_owned_by("StatefulSet"));
        let (set, ordinal) = name.and_then(|(set, ordinal)| Some((set, ordinal.parse().ok()?))).unwrap_or(("", 0));
        (0..facts.pods.len().min(ordinal))
            .filter_map(move |lower| facts.pods.find(&pod.namespace, &format!("{set}-{lower}")))
    }

    /// Whether the pod is not made again yet, since a predecessor has no node.
    pub fn is_held_back(&self, id: PodId) -> bool {
        let (facts, pod) = (self.facts, &self.facts.pods[id]);
        let is_placed = |id: PodId| self.placement.node_of(id).is_some() || self.placement.is_anywhere(id);
        self.predecessors(id).any(|lower| facts.pods[lower].is_live() && !is_placed(lower)) && {
            let key = Key::new(&pod.namespace, pod.workload().1);
            _ = facts.all(Kind::StatefulSet, Scope::Namespace(key.namespace.clone()));
            let set = facts.get(|layer| &layer.stateful_sets, &key);
            set.is_some_and(|set| set.spec.pod_management_policy != "Parallel")
        }
    }

    /// The stall of a drain that waits for these pods of one budget.
    pub fn stall(&mut self, node: &NodeView, budget: usize, pods: Vec<PodId>) -> Stall {
        let (own, facts) = (*self.allowance(budget), self.facts);
        let is_guarded = |id: &PodId| facts.budgets_over(&facts.pods[*id]).contains(&budget);
        let homeless: Vec<PodId> = self.pending.iter().copied().filter(is_guarded).collect();
        let why = match homeless.iter().rfind(|id| !self.is_held_back(**id)) {
            _ if own.expected <= 0 => Shortfall::NoScale,
            _ if own.expected <= own.desired => Shortfall::NoSlack,
            Some(id) => Shortfall::Homeless(*id, self.bar(*id, node)),
            None if own.ailing > 0 => Shortfall::Unready,
            None => Shortfall::NotReplaced,
        };
        // Where the replacements fit, one at a time is enough.
        let at_once = if why == Shortfall::NoSlack { 1 } else { i64::try_from(pods.len()).unwrap_or(1) };
        let obstacle = Obstacle::Budget {
            budget,
            why,
            desired: own.desired,
            needed: (own.expected - own.healthy).max(0) + at_once,
        };
        Stall { node: node.index, obstacle, pods, proven: false }
    }

    /// The objection of the node that comes closest to taking the pod.
    fn bar(&self, id: PodId, drained: &NodeView) -> Bar {
        let candidate = Candidate::of(&self.placement, id);
        let rank = |objection: &Objection| match objection {
            Objection::Selector(_) => (3, Bar::Selector),
            Objection::Taint(taint) if taint.is_lasting() => (3, Bar::Selector),
            Objection::Volume { .. } | Objection::Claim { .. } => (2, Bar::Volume),
            Objection::Taint(_) | Objection::Cordoned => (1, Bar::Unavailable),
            Objection::Shortage { resource, .. } => (0, Bar::Room(resource.to_string())),
            Objection::HostPort { .. } => (0, Bar::HostPort),
            Objection::Affinity { .. } => (0, Bar::Affinity),
            Objection::AntiAffinity { .. } => (0, Bar::AntiAffinity),
            Objection::Spread { .. } => (0, Bar::Spread),
        };
        let others = self.facts.nodes.iter().filter(|node| node.index != drained.index);
        let worst =
            others.filter_map(|node| candidate.verdict(node).objections.iter().map(rank).max_by_key(|(far, _)| *far));
        worst.min_by_key(|(far, _)| *far).map_or(Bar::Selector, |(_, bar)| bar)
    }
}
