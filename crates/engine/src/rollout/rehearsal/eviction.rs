//! What `kubectl drain`, with one Plan's options, and then the Eviction API make of each pod.

use std::cell::OnceCell;
use std::collections::HashSet;

use jiff::SignedDuration;

use super::{Obstacle, Stall};
use crate::PodInfo;
use crate::facts::{NodeView, PodId};
use crate::model::{Budget, Drain};
use crate::rollout::Rollout;
use crate::rollout::forecast::Order;
use crate::rollout::operators::{Cordon, Hold, holds_data, operator_of};

/// How long past its deletion time a pod counts as stuck. The kubelet needs a moment after the grace period.
const TERMINATION_SLACK: SignedDuration = SignedDuration::from_mins(1);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fate {
    Stays,
    /// It goes, whatever a budget says.
    Leaves,
    /// It goes when this budget can spare it.
    Guarded(usize),
    /// It goes when this budget's operator lets it, and that operator decides what comes of it.
    Operated(usize),
    UnderSeveralBudgets,
}

/// The drains of one Plan.
pub(super) struct Drains<'r, 'a> {
    pub rollout: &'r Rollout<'a>,
    options: &'a Drain,
    pub order: Order<'a>,
    /// By shape.
    fates: Vec<OnceCell<Fate>>,
    /// The nodes whose drains start together.
    first: OnceCell<HashSet<usize>>,
}

impl<'r, 'a> Drains<'r, 'a> {
    pub fn new(rollout: &'r Rollout<'a>, order: Order<'a>) -> Option<Self> {
        let fates = vec![OnceCell::new(); rollout.facts.pods.samples().len()];
        Some(Self { rollout, options: rollout.plan.spec.drain.as_ref()?, order, fates, first: OnceCell::new() })
    }

    pub fn slots(&self) -> usize {
        usize::try_from(self.rollout.plan.spec.concurrency).unwrap_or(0).max(1)
    }

    /// Whether its nodes are drained one at a time, in a known order.
    pub fn goes_in_turn(&self) -> bool {
        self.order.nodes.len() < 2 || (self.order.is_known && self.slots() == 1)
    }

    pub fn fate(&self, id: PodId) -> Fate {
        let (facts, pod) = (self.rollout.facts, &self.rollout.facts.pods[id]);
        *self.fates[pod.shape_id()].get_or_init(|| {
            if !pod.is_evicted_by(Some(self.options)) {
                return Fate::Stays;
            }
            if self.options.disable_eviction || !pod.is_live() {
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

    /// The pods that are on the nodes now, where the drain is still to come.
    fn pods(&self) -> impl Iterator<Item = (&'a NodeView<'a>, PodId)> {
        let nodes = self.order.nodes.iter().map(|node| node.view).filter(|node| !self.rollout.is_past_drain(node));
        nodes.flat_map(|node| node.pods.iter().map(move |id| (node, *id)))
    }

    pub fn has_guarded_pods(&self) -> bool {
        self.pods().any(|(_, id)| matches!(self.fate(id), Fate::Guarded(_)))
    }

    pub fn guards_data(&self) -> bool {
        self.pods().any(|(_, id)| match self.fate(id) {
            _ if holds_data(&self.rollout.facts.pods[id]) => true,
            Fate::Stays | Fate::Leaves => false,
            Fate::Operated(_) => true,
            Fate::Guarded(_) | Fate::UnderSeveralBudgets => self.rollout.facts.pods[id].has_claims(),
        })
    }

    /// The stalls that need no playing, as they come from one pod wherever the others are.
    pub fn refusals(&self) -> Vec<Stall> {
        let mut stalls: Vec<Stall> = Vec::new();
        for (node, id) in self.pods() {
            let Some((obstacle, proven)) = self.refusal(node, id) else { continue };
            let mut here = stalls.iter_mut().rev().take_while(|stall| stall.node == node.index);
            match here.find(|stall| stall.obstacle == obstacle) {
                Some(stall) => {
                    stall.pods.push(id);
                    stall.proven |= proven;
                }
                None => stalls.push(Stall { node: node.index, obstacle, pods: vec![id], proven }),
            }
        }
        stalls
    }

    /// The drains that have waited too long for an operator, and that none of `stalls` explains.
    pub fn overdue(&self, stalls: &[Stall]) -> Vec<Stall> {
        let (facts, explained) = (self.rollout.facts, stalls.iter().map(|stall| stall.node).collect::<HashSet<_>>());
        let overdue = self.pods().filter_map(|(node, id)| {
            let Fate::Operated(at) = self.fate(id) else { return None };
            if explained.contains(&node.index) || !self.rollout.is_overdue_in_drain(node) {
                return None;
            }
            let Hold { why, fixes, proven } =
                operator_of(facts, facts.budgets[at], &facts.pods[id])?.overdue(facts.budgets[at]);
            Some(Stall { node: node.index, obstacle: Obstacle::Operator { why, fixes }, pods: vec![id], proven })
        });
        overdue.collect()
    }

    fn hold(&self, node: &NodeView, budget: &Budget, pod: &PodInfo) -> Option<Hold> {
        let (rollout, facts, nodes) = (self.rollout, self.rollout.facts, &self.order.nodes);
        // Later drains start as the slots come free, one after another.
        let is_certain = |own: &NodeView| self.order.is_known || nodes.len() <= self.slots() || facts.holds_a_slot(own);
        let first = self.first.get_or_init(|| {
            let first = nodes.iter().take(self.slots()).map(|own| own.view);
            first.filter(|own| is_certain(own) && !rollout.is_past_drain(own)).map(|own| own.index).collect()
        });
        let together = Some(first).filter(|first| first.contains(&node.index));
        let staying = node.pods.iter().filter(|id| self.fate(**id) == Fate::Stays).map(|id| &*facts.pods[*id]);
        let cordon = Cordon { rollout, facts, node, together, staying: staying.collect() };
        (operator_of(facts, budget, pod)?.hold)(&cordon, budget, pod)
    }

    fn refusal(&self, node: &NodeView, id: PodId) -> Option<(Obstacle, bool)> {
        let (facts, options) = (self.rollout.facts, self.options);
        let pod = Some(&facts.pods[id]).filter(|pod| pod.is_selected_by(Some(options)) && !pod.is_mirror())?;
        if pod.is_daemon() {
            return (options.ignore_daemon_sets == Some(false)).then_some((Obstacle::DaemonSet, true));
        }
        if let Some((due, _)) = pod.deletion.as_deref() {
            let is_stuck = options.skip_wait_for_delete_timeout <= 0 && facts.is_older(*due, TERMINATION_SLACK);
            return is_stuck.then_some((Obstacle::Terminating, false));
        }
        if pod.is_finished() {
            return None;
        }
        // A pod that runs to an end may be gone by the time of the drain.
        let lasts = matches!(&*pod.spec.restart_policy, "" | "Always");
        if pod.owner.is_none() && !options.force {
            return Some((Obstacle::Unmanaged, lasts));
        }
        let keeps_data = [options.delete_local_data, options.delete_emptydir_data].contains(&Some(false));
        if keeps_data && pod.spec.volumes.iter().any(|volume| volume.empty_dir.is_some()) {
            return Some((Obstacle::LocalData, lasts));
        }
        match self.fate(id) {
            _ if pod.status.phase == "Pending" => None,
            Fate::UnderSeveralBudgets => Some((Obstacle::SeveralBudgets(facts.budgets_over(pod).into()), lasts)),
            Fate::Operated(at) => {
                let Hold { why, fixes, proven } = self.hold(node, facts.budgets[at], pod)?;
                Some((Obstacle::Operator { why, fixes }, proven))
            }
            _ => None,
        }
    }
}
