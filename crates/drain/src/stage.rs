//! The cluster in the middle of a rehearsal: where the pods are, which wait for a node, and what each budget has left.

use foldhash::HashMap;
use planwatch_cluster::{Facts, NodeView, PodId, ShapeId};
use planwatch_scheduler::{Candidate, Objection, Placement};

use crate::budget::{Allowance, lacks_scale, selected, workload_of};
use crate::eviction::{Drains, Fate};
use crate::health::{Health, health};
use crate::outcome::{Bar, Obstacle, Shortfall, Stall};

pub(crate) struct Stage<'a> {
    pub facts: &'a Facts<'a>,
    pub placement: Placement<'a>,
    /// The pods that fit nowhere so far.
    pub pending: Vec<PodId>,
    /// Whether whatever may be temporary, such as a failing pod, is assumed to go away.
    optimistic: bool,
    /// Each budget that has come up, kept current.
    budgets: HashMap<usize, Allowance>,
    /// Why a shape's pods fit nowhere. Finding that out can take a pass over all nodes, so it is done once.
    bars: HashMap<ShapeId, Bar>,
}

impl<'a> Stage<'a> {
    pub fn new(placement: &Placement<'a>, optimistic: bool) -> Self {
        let (facts, mut placement, mut pending) = (placement.facts, placement.clone(), Vec::new());
        for (id, pod) in facts.pods.iter() {
            if pod.is_deleting() {
                placement.put(id, None);
            } else if pod.is_live() && !pod.is_bound() && !facts.budgets_over(pod).is_empty() {
                pending.push(id);
            }
        }
        Self { facts, placement, pending, optimistic, budgets: HashMap::default(), bars: HashMap::default() }
    }

    pub fn allowance(&mut self, budget: usize) -> &mut Allowance {
        let facts = self.facts;
        self.budgets.entry(budget).or_insert_with(|| {
            let (budget, allowance) = (facts.budgets[budget], Allowance::of(facts, facts.budgets[budget]));
            if !self.optimistic {
                return allowance;
            }
            // A running Job's pod may be cleaned up when it ends.
            let pods = selected(facts, budget).into_iter().map(|id| &facts.pods[id]);
            let lasting = pods.filter(|pod| lacks_scale(budget, pod) && (pod.is_finished() || !pod.is_owned_by("Job")));
            let (healthy, without_scale) = (allowance.healthy + allowance.failing, lasting.map(|_| 1).sum());
            Allowance { healthy, failing: 0, without_scale, ..allowance }
        })
    }

    /// Whether the pod, or its replacement, counts as healthy while it has a node.
    pub fn counts(&self, id: PodId) -> bool {
        let pod = &self.facts.pods[id];
        self.optimistic || !pod.is_bound() || health(self.facts, pod) != Health::Unready
    }

    /// Notes that a pod has lost its node, with -1, or that its replacement has one, with 1.
    pub fn tally(&mut self, id: PodId, change: i64) {
        if self.counts(id) {
            for budget in self.facts.budgets_over(&self.facts.pods[id]) {
                self.allowance(*budget).healthy += change;
            }
        }
    }

    /// A drain deletes the node's finished pods at once, with -1, and a budget that one of them broke works again.
    pub fn tally_finished(&mut self, drains: &Drains, node: &NodeView, change: i64) {
        let facts = self.facts;
        for id in node.pods.iter().filter(|id| facts.pods[**id].is_finished() && drains.fate(**id) != Fate::Stays) {
            let pod = &facts.pods[*id];
            for budget in facts.budgets_over(pod).iter().filter(|at| lacks_scale(facts.budgets[**at], pod)) {
                let allowance = self.allowance(*budget);
                allowance.without_scale = (allowance.without_scale + change).max(0);
            }
        }
    }

    /// The pods that are on the node at this point, and that its drain removes.
    pub fn leaving(&self, drains: &Drains, node: &NodeView) -> Vec<PodId> {
        self.placement.pods_on(node).iter().copied().filter(|id| drains.fate(*id) != Fate::Stays).collect()
    }

    /// A DaemonSet's pod is evicted only if the DaemonSet is gone.
    pub fn is_replaced(&self, id: PodId) -> bool {
        let pod = &self.facts.pods[id];
        pod.owner.is_some() && !pod.is_daemon()
    }

    /// The pods that must be ready before a StatefulSet that keeps its order creates this one again.
    pub fn predecessors(&self, id: PodId) -> impl Iterator<Item = PodId> + use<'a> {
        let (facts, pod) = (self.facts, &self.facts.pods[id]);
        let name = pod.name.rsplit_once('-').filter(|_| pod.is_owned_by("StatefulSet"));
        let (set, ordinal) = name.and_then(|(set, ordinal)| Some((set, ordinal.parse().ok()?))).unwrap_or(("", 0));
        (0..facts.pods.len().min(ordinal))
            .filter_map(move |lower| facts.pods.find(&pod.namespace, &format!("{set}-{lower}")))
    }

    /// Whether the pod is not created again yet, because a predecessor has no node.
    pub fn is_held_back(&self, id: PodId) -> bool {
        let facts = self.facts;
        let is_placed = |id: PodId| self.placement.node_of(id).is_some() || self.placement.is_anywhere(id);
        self.predecessors(id).any(|lower| facts.pods[lower].is_live() && !is_placed(lower))
            && workload_of(facts, &facts.pods[id], true)
                .is_some_and(|(_, set)| set.spec.pod_management_policy != "Parallel")
    }

    /// The stall of a drain that waits for these pods of one budget.
    pub fn stall(&mut self, node: &NodeView, at: usize, pods: Vec<PodId>) -> Stall {
        let (allowance, facts, budget) = (*self.allowance(at), self.facts, self.facts.budgets[at]);
        let selected =
            |is_meant: &dyn Fn(PodId) -> bool| selected(facts, budget).into_iter().filter(|id| is_meant(*id)).collect();
        let is_guarded = |id: &PodId| facts.budgets_over(&facts.pods[*id]).contains(&at);
        let unschedulable = self.pending.iter().copied().filter(is_guarded).rfind(|id| !self.is_held_back(*id));
        let (why, culprits) = match unschedulable {
            _ if allowance.without_scale > 0 || allowance.expected <= 0 => {
                (Shortfall::NoScale, selected(&|id| lacks_scale(budget, &facts.pods[id])))
            }
            _ if allowance.expected <= allowance.desired => (Shortfall::NoSlack, Vec::new()),
            Some(id) => (Shortfall::Unschedulable(self.bar(id, node)), vec![id]),
            None if allowance.failing > 0 => {
                (Shortfall::Unready, selected(&|id| facts.pods[id].is_live() && !self.counts(id)))
            }
            None => (Shortfall::NotReplaced, Vec::new()),
        };
        // Where the replacements fit, evicting one pod at a time is enough.
        let in_turn = matches!(why, Shortfall::NoSlack | Shortfall::NoScale);
        let at_once = if in_turn { 1 } else { i64::try_from(pods.len()).unwrap_or(1) };
        let needed = (allowance.expected - allowance.healthy).max(0) + at_once;
        Stall {
            node: node.index,
            obstacle: Obstacle::Budget(budget.metadata.key(), why),
            pods,
            culprits,
            needed,
            proven: false,
        }
    }

    /// The objection of the node that comes closest to taking the pod.
    fn bar(&mut self, id: PodId, drained: &NodeView) -> Bar {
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
        let closest = || {
            let candidate = Candidate::of(&self.placement, id);
            let others = self.facts.nodes.iter().filter(|node| node.index != drained.index);
            let worst = others
                .filter_map(|node| candidate.verdict(node).objections.iter().map(rank).max_by_key(|(far, _)| *far));
            let mut closest = (usize::MAX, Bar::Selector);
            for (far, bar) in worst {
                match far {
                    0 => return bar,
                    _ if far < closest.0 => closest = (far, bar),
                    _ => {}
                }
            }
            closest.1
        };
        self.bars.entry(self.facts.pods[id].shape_id()).or_insert_with(closest).clone()
    }
}
