//! What `kubectl drain`, with one round's options, and then the Eviction API do with each pod.

use std::cell::OnceCell;
use std::collections::HashSet;

use jiff::SignedDuration;
use planwatch_cluster::{Facts, Key, Kind, NodeView, PodId, PodInfo, Unknowns};
use planwatch_scheduler::Placement;

use crate::operators::cordon::Cordon;
use crate::operators::hold::Hold;
use crate::operators::known::{hold_without_budget, holds_data, operator_of};
use crate::outcome::{Obstacle, Stall};
use crate::request::{Progress, Request, Round};

/// How long past its deletion time a pod counts as stuck. The kubelet needs a moment after the grace period.
const TERMINATION_SLACK: SignedDuration = SignedDuration::from_mins(1);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fate {
    Stays,
    /// It is removed, whatever a budget says.
    Leaves,
    /// It is evicted when this budget can spare it.
    Guarded(usize),
    /// It is evicted when this budget's operator allows it. That operator decides what replaces it.
    Operated(usize),
    UnderSeveralBudgets,
}

/// The drains of one round.
pub(crate) struct Drains<'r, 'a> {
    pub facts: &'a Facts<'a>,
    pub placement: &'r Placement<'a>,
    pub request: &'r Request,
    pub round: &'r Round,
    pub unknowns: &'r Unknowns,
    /// By shape.
    fates: Vec<OnceCell<Fate>>,
    /// The nodes whose drains certainly start together, before any other.
    pub first: HashSet<usize>,
}

impl<'r, 'a> Drains<'r, 'a> {
    pub fn new(placement: &'r Placement<'a>, request: &'r Request, round: &'r Round, unknowns: &'r Unknowns) -> Self {
        let facts = placement.facts;
        let is_order_known = round.in_order || round.turns.len() <= round.slots();
        let first = round.turns.iter().take(round.slots()).filter(|turn| match turn.progress {
            Progress::Waiting => is_order_known,
            Progress::Started | Progress::Overdue => true,
            Progress::Drained => false,
        });
        let (first, fates) = (first.map(|turn| turn.node).collect(), vec![OnceCell::new(); facts.pods.samples().len()]);
        Self { facts, placement, request, round, unknowns, fates, first }
    }

    pub fn fate(&self, id: PodId) -> Fate {
        let (facts, options, pod) = (self.facts, &self.round.options, &self.facts.pods[id]);
        *self.fates[pod.shape_id()].get_or_init(|| {
            if !(options.removes(pod) || (options.selects(pod) && options.force && self.is_orphan(pod))) {
                return Fate::Stays;
            }
            if options.disable_eviction || !pod.is_live() {
                return Fate::Leaves;
            }
            let budgets = facts.budgets_over(pod);
            match budgets[..] {
                [] => Fate::Leaves,
                [first, ..] if budgets.iter().all(|at| operator_of(facts, facts.budgets[*at], pod).is_some()) => {
                    Fate::Operated(first)
                }
                [only] => Fate::Guarded(only),
                _ => Fate::UnderSeveralBudgets,
            }
        })
    }

    /// Whether the pod belongs to a DaemonSet that no longer exists. kubectl treats it as a pod without a controller.
    pub fn is_orphan(&self, pod: &PodInfo) -> bool {
        let is_missing = || {
            self.facts.is_missing(
                Kind::DaemonSet,
                |layer| &layer.daemon_sets,
                &Key::new(&pod.namespace, pod.workload().1),
            )
        };
        pod.is_daemon() && !pod.is_deleting() && self.unknowns.ask(is_missing()) == Some(true)
    }

    /// The nodes whose drain is not over.
    pub fn nodes(&self) -> impl Iterator<Item = &'a NodeView<'a>> {
        let turns = self.round.turns.iter().filter(|turn| turn.progress != Progress::Drained);
        turns.map(|turn| &self.facts.nodes[turn.node])
    }

    /// The pods that are on those nodes now.
    pub fn pods(&self) -> impl Iterator<Item = (&'a NodeView<'a>, PodId)> {
        self.nodes().flat_map(|node| node.pods.iter().map(move |id| (node, *id)))
    }

    pub fn has_guarded_pods(&self) -> bool {
        self.pods().any(|(_, id)| matches!(self.fate(id), Fate::Guarded(_)))
    }

    pub fn guards_data(&self) -> bool {
        self.pods().any(|(_, id)| match self.fate(id) {
            _ if holds_data(&self.facts.pods[id]) => true,
            Fate::Stays | Fate::Leaves => false,
            Fate::Operated(_) => true,
            Fate::Guarded(_) | Fate::UnderSeveralBudgets => self.facts.pods[id].has_claims(),
        })
    }

    /// The stalls that one pod causes wherever the others are, so that they need no playing.
    pub fn refusals(&self) -> Vec<Stall> {
        let mut stalls: Vec<Stall> = Vec::new();
        for (node, id) in self.pods() {
            for (obstacle, proven) in self.obstacles(node, id) {
                let mut here = stalls.iter_mut().rev().take_while(|stall| stall.node == node.index);
                match here.find(|stall| stall.obstacle == obstacle) {
                    Some(stall) => {
                        stall.pods.push(id);
                        stall.proven |= proven;
                    }
                    None => stalls.push(Stall::new(node.index, obstacle, vec![id], proven)),
                }
            }
        }
        stalls
    }

    /// The drains that have waited too long for an operator, and that none of `stalls` explains.
    pub fn overdue(&self, stalls: &[Stall]) -> Vec<Stall> {
        let (facts, explained) = (self.facts, stalls.iter().map(|stall| stall.node).collect::<HashSet<_>>());
        let turns = self.round.turns.iter();
        let turns = turns.filter(|turn| turn.progress == Progress::Overdue && !explained.contains(&turn.node));
        let pods = turns.flat_map(|turn| facts.nodes[turn.node].pods.iter().map(|id| (turn.node, *id)));
        let overdue = pods.filter_map(|(node, id)| {
            let Fate::Operated(at) = self.fate(id) else { return None };
            let operator = operator_of(facts, facts.budgets[at], &facts.pods[id])?.name;
            let hold = Hold::Overdue(operator, facts.budgets[at].metadata.key());
            Some(Stall::new(node, Obstacle::Operator(hold), vec![id], false))
        });
        overdue.collect()
    }

    pub fn cordon<'c>(&'c self, node: &'c NodeView<'a>) -> Cordon<'c, 'a> {
        let staying = node.pods.iter().filter(|id| self.fate(**id) == Fate::Stays).map(|id| &*self.facts.pods[*id]);
        Cordon {
            facts: self.facts,
            placement: self.placement,
            request: self.request,
            unknowns: self.unknowns,
            node,
            together: Some(&self.first).filter(|first| first.contains(&node.index)),
            staying: staying.collect(),
        }
    }

    /// Every reason why the pod cannot be removed, each with whether it is certain.
    fn obstacles(&self, node: &NodeView<'a>, id: PodId) -> Vec<(Obstacle, bool)> {
        let (facts, options, pod) = (self.facts, &self.round.options, &self.facts.pods[id]);
        if !options.selects(pod) {
            return Vec::new();
        } else if self.is_orphan(pod) {
            return Vec::from_iter((!options.force).then_some((Obstacle::OrphanedDaemonPod, true)));
        } else if pod.is_daemon() {
            return Vec::from_iter((!options.ignore_daemon_sets).then_some((Obstacle::DaemonSetPod, true)));
        } else if let Some((due, _)) = pod.deletion.as_deref() {
            let is_stuck = options.skip_wait_for_delete_timeout <= 0 && facts.is_older(*due, TERMINATION_SLACK);
            let why = || {
                let held = hold_without_budget(facts, || self.cordon(node), pod, false);
                held.map_or(Obstacle::Terminating, |(hold, _)| Obstacle::Operator(hold))
            };
            return Vec::from_iter(is_stuck.then(|| (why(), false)));
        } else if pod.is_finished() {
            return Vec::new();
        }
        // A pod that runs to completion may be gone by the time of the drain.
        let lasts = pod.runs_for_ever();
        let mut found = Vec::new();
        found.extend((pod.owner.is_none() && !options.force).then_some((Obstacle::NoController, lasts)));
        found.extend((pod.has_empty_dir() && !options.delete_emptydir_data).then_some((Obstacle::EmptyDir, lasts)));
        match self.fate(id) {
            _ if pod.status.phase == "Pending" => {}
            Fate::UnderSeveralBudgets => {
                let budgets = facts.budgets_over(pod).iter().map(|at| facts.budgets[*at].metadata.key());
                found.push((Obstacle::SeveralBudgets(budgets.collect()), lasts));
            }
            Fate::Operated(at) => {
                let (budget, cordon) = (facts.budgets[at], self.cordon(node));
                let held = operator_of(facts, budget, pod).and_then(|operator| operator.hold(&cordon, budget, pod));
                found.extend(held.map(|(hold, proven)| (Obstacle::Operator(hold), proven)));
            }
            _ => {}
        }
        let held = hold_without_budget(facts, || self.cordon(node), pod, !options.disable_eviction);
        found.extend(held.map(|(hold, proven)| (Obstacle::Operator(hold), proven)));
        found
    }
}
