//! The best way that the drains can go. A stall here is one that no choice of the scheduler's avoids.
//!
//! A pod that has a choice of nodes is put "anywhere": it is healthy, and takes no room from any other. Each budget gets
//! first pick of the room, and its pods leave in the kindest order. What may pass is taken to pass.

use std::collections::{BTreeMap, HashSet};

use super::budgets::{Health, health};
use super::eviction::{Drains, Fate};
use super::stage::Stage;
use super::{Bar, Obstacle, Shortfall, Stall};
use crate::facts::{Facts, NodeView, PodId, Shape};
use crate::model::label;
use crate::scheduling::{Candidate, Objection};

enum Choice {
    None,
    One(usize),
    /// This node, among others.
    Several(usize),
    /// It rests on something that is not modelled, or that may pass.
    Unknown,
}

struct Proof<'a> {
    stage: Stage<'a>,
    /// The nodes go one at a time in a known order, so where the other pods are can be relied on.
    in_turn: bool,
    /// A pod that takes room may be anywhere, or may still wait for a node.
    is_loose: bool,
    /// The nodes whose drain is in question. Their uncordon comes too late to help it.
    draining: HashSet<usize>,
}

/// Tries the last Plan's nodes, as far as the `suspected` stalls go.
pub(super) fn prove(chain: &[Drains], suspected: &[Stall], in_turn: bool) -> Vec<Stall> {
    let Some((own, earlier)) = chain.split_last() else { return Vec::new() };
    let mut suspects: HashSet<usize> = suspected.iter().map(|stall| stall.node).collect();
    let stage = Stage::new(own.rollout.placement, true);
    let mut proof = Proof { stage, in_turn, is_loose: false, draining: suspects.clone() };
    proof.retry();
    proof.draining.clear();
    for drains in earlier.iter().filter(|_| in_turn) {
        drains.order.nodes.iter().for_each(|node| proof.pass(drains, node.view));
    }
    let mut stalls = Vec::new();
    for node in own.order.nodes.iter().map(|node| node.view) {
        if suspects.is_empty() {
            break;
        }
        if (suspects.remove(&node.index) || in_turn) && !own.rollout.is_past_drain(node) {
            stalls.extend(proof.stalls_on(own, node));
        }
        if in_turn {
            proof.pass(own, node);
        }
    }
    stalls.retain(|stall| !may_get_a_node(own.rollout.facts, stall));
    stalls
}

impl<'a> Proof<'a> {
    fn leaving(&self, drains: &Drains, node: &NodeView) -> Vec<PodId> {
        let pods = self.stage.placement.pods_on(node).iter().copied();
        pods.filter(|id| drains.fate(*id) != Fate::Stays && !drains.rollout.is_past_drain(node)).collect()
    }

    /// Leaves the stage as it found it.
    fn stalls_on(&mut self, drains: &Drains, node: &'a NodeView<'a>) -> Vec<Stall> {
        let (facts, leaving) = (self.stage.facts, self.leaving(drains, node));
        let mut by_budget: BTreeMap<usize, Vec<PodId>> = BTreeMap::new();
        for id in &leaving {
            // An unready pod may go for free, and one that runs to an end may be gone.
            let pod = &facts.pods[*id];
            if let Fate::Guarded(budget) = drains.fate(*id)
                && health(facts, pod) == Health::Ready
                && matches!(&*pod.spec.restart_policy, "" | "Always")
            {
                by_budget.entry(budget).or_default().push(*id);
            }
        }
        let was_cordoned = self.stage.placement.is_cordoned(node);
        self.stage.placement.cordon(node, true);
        self.draining.insert(node.index);
        let mut stalls = Vec::new();
        for (budget, pods) in by_budget {
            let (allowance, pending) = (*self.stage.allowance(budget), self.stage.pending.clone());
            leaving.iter().filter(|id| !pods.contains(id)).for_each(|id| self.stage.placement.put_anywhere(*id));
            stalls.extend(self.drain(node, budget, pods));
            for (id, place) in
                leaving.iter().map(|id| (*id, Some(node.index))).chain(pending.iter().map(|id| (*id, None)))
            {
                self.stage.placement.put(id, place);
            }
            (*self.stage.allowance(budget), self.stage.pending) = (allowance, pending);
        }
        self.draining.clear();
        self.stage.placement.cordon(node, was_cordoned);
        stalls
    }

    /// Evicts one budget's pods, each time one whose replacement has a place if there is such a one.
    fn drain(&mut self, node: &NodeView, budget: usize, mut pods: Vec<PodId>) -> Option<Stall> {
        let (facts, first) = (self.stage.facts, &self.stage.facts.pods[pods[0]]);
        // Filling the nodes in any order fits as many as the best order only if the pods are alike, under one rule.
        let Shape { spec, claims, .. } = &***first;
        let is_like_first = |id: &PodId| facts.pods[*id].spec == *spec && facts.pods[*id].claims == *claims;
        let is_simple = pods.iter().all(is_like_first)
            && spec.hard_spread().count() + spec.attracting().len() + spec.repelling().len() < 2;
        let mut waiting = self.stage.pending.clone();
        waiting.retain(|id| facts.budgets_over(&facts.pods[*id]).contains(&budget));
        loop {
            let before = waiting.len();
            waiting.retain(|id| !self.try_place(*id, is_simple));
            self.stage.allowance(budget).healthy += i64::try_from(before - waiting.len()).unwrap_or(0);
            if pods.is_empty() {
                return None;
            }
            if !self.stage.has_one_to_spare(budget) {
                self.stage.pending = waiting;
                return Some(Stall { proven: true, ..self.stage.stall(node, budget, pods) });
            }
            let moved = pods.iter().position(|id| self.stage.is_replaced(*id) && self.try_place(*id, is_simple));
            let id = pods.remove(moved.unwrap_or(0));
            if moved.is_none() {
                self.stage.placement.put(id, None);
                self.stage.allowance(budget).healthy -= 1;
                waiting.extend(self.stage.is_replaced(id).then_some(id));
            }
        }
    }

    fn try_place(&mut self, id: PodId, is_simple: bool) -> bool {
        match self.choice(id) {
            Choice::None => return false,
            Choice::One(node) | Choice::Several(node) if is_simple => self.stage.placement.put(id, Some(node)),
            _ => self.stage.placement.put_anywhere(id),
        }
        true
    }

    /// Takes a node through its drain and its uncordon, and keeps of the pods' places only what is certain.
    fn pass(&mut self, drains: &Drains, node: &'a NodeView<'a>) {
        let (facts, mut leaving) = (self.stage.facts, self.leaving(drains, node));
        self.stage.placement.cordon(node, true);
        for id in &leaving {
            self.stage.placement.put(*id, None);
            self.stage.tally(*id, -1);
        }
        leaving.retain(|id| self.stage.is_replaced(*id));
        let is_tangled = |id: PodId| {
            leaving.len() > 1 && facts.pods[id].spec.follows_others() && {
                let owner = |id: PodId| &facts.pods[id].owner;
                !facts.pods[id].spec.attracting().is_empty()
                    || leaving.iter().any(|other| *other != id && owner(*other) == owner(id))
            }
        };
        let choices: Vec<Choice> =
            leaving.iter().map(|id| if is_tangled(*id) { Choice::Unknown } else { self.choice(*id) }).collect();
        self.settle(leaving.into_iter().zip(choices).collect());
        self.stage.placement.cordon(node, false);
        self.retry();
    }

    fn retry(&mut self) {
        let pending = std::mem::take(&mut self.stage.pending);
        self.settle(pending.into_iter().map(|id| (id, self.choice(id))).collect());
    }

    /// Places pods that arrive together. They have one node for certain only if they all fit where they must.
    fn settle(&mut self, mut choices: Vec<(PodId, Choice)>) {
        let facts = self.stage.facts;
        let takes_room = |id: PodId| facts.pods[id].spec.competes();
        // A pod whose predecessor may have to wait may be made only later, when it has other nodes to choose from.
        let waiting = choices.iter().filter(|(_, choice)| matches!(choice, Choice::None | Choice::Unknown));
        let waiting: HashSet<PodId> = waiting.map(|(id, _)| *id).chain(self.stage.pending.iter().copied()).collect();
        for (id, choice) in &mut choices {
            if matches!(choice, Choice::One(_)) && self.stage.predecessors(*id).any(|lower| waiting.contains(&lower)) {
                *choice = Choice::Unknown;
            }
        }
        self.is_loose |= choices
            .iter()
            .any(|(id, choice)| takes_room(*id) && matches!(choice, Choice::Several(_) | Choice::Unknown));
        let mut placed = Vec::new();
        for (id, choice) in choices {
            match choice {
                Choice::None => self.stage.pending.push(id),
                Choice::One(node) if matches!(self.choice(id), Choice::One(still) if still == node) => {
                    self.stage.placement.put(id, Some(node));
                    placed.push(id);
                }
                _ => {
                    self.is_loose |= takes_room(id);
                    self.stage.placement.put_anywhere(id);
                }
            }
            if self.stage.pending.last() != Some(&id) {
                self.stage.tally(id, 1);
            }
        }
        placed.retain(|id| !self.in_turn || (self.is_loose && takes_room(*id)));
        for id in placed {
            self.stage.placement.put_anywhere(id);
        }
    }

    fn choice(&self, id: PodId) -> Choice {
        let facts = self.stage.facts;
        let candidate = Candidate::of(&self.stage.placement, id);
        let mut first = None;
        for node in candidate.nodes().iter().map(|index| &facts.nodes[*index]) {
            let verdict = candidate.verdict(node);
            let may_pass = |objection: &Objection| match objection {
                Objection::Taint(taint) => taint.is_lifecycle(),
                Objection::Claim { .. } => true,
                // Another Plan's Job, or with several slots this Plan's, ends with an uncordon.
                Objection::Cordoned => {
                    let is_left = facts.pods[id].node() == Some(node.index) || self.draining.contains(&node.index);
                    facts.holds_a_slot(node) && !is_left
                }
                other => other.is_crowding() && !self.in_turn,
            };
            match (verdict.fits(), first) {
                (Some(true), None) => first = Some(node.index),
                (Some(true), Some(first)) => return Choice::Several(first),
                (Some(false), _) if !verdict.objections.iter().all(may_pass) => {}
                _ => return Choice::Unknown,
            }
        }
        first.map_or(Choice::None, Choice::One)
    }
}

/// Whether an autoscaler may end the stall by adding a node.
fn may_get_a_node(facts: &Facts, stall: &Stall) -> bool {
    let Obstacle::Budget { why: Shortfall::Homeless(id, bar), .. } = &stall.obstacle else { return false };
    let is_pinned = *bar == Bar::Volume || facts.pods[*id].spec.node_selector.contains_key(label::HOSTNAME);
    !is_pinned && facts.has_autoscaler()
}
