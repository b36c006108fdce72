//! The best way that the drains can go. What happens even then happens whatever the scheduler chooses.
//!
//! A pod that has a choice of nodes is put "anywhere": it is healthy, and takes no room from any other. Each budget gets
//! first pick of the room, and its pods leave in the most favourable order. Whatever may be temporary is assumed to be.

use std::collections::{BTreeMap, HashSet};

use planwatch_cluster::model::label;
use planwatch_cluster::{Facts, NodeView, PodId, Shape};
use planwatch_scheduler::{Candidate, Objection, When};

use crate::eviction::{Drains, Fate};
use crate::health::{Health, health};
use crate::outcome::{Bar, Obstacle, Shortfall, Stall};
use crate::request::{Progress, Request, Turn};
use crate::stage::Stage;

enum Choice {
    None,
    One(usize),
    /// This node, among others.
    Several(usize),
    /// It depends on something that is not modelled, or that may be temporary.
    Unknown,
}

pub(crate) struct Proof<'p, 'a> {
    pub stage: Stage<'a>,
    request: &'p Request,
    /// The nodes go one at a time in a known order, so where the other pods are can be relied on.
    is_sequential: bool,
    /// A pod that takes room may be anywhere, or may still wait for a node.
    is_loose: bool,
    /// The nodes whose drain is in question, or that stay cordoned. Their uncordon comes too late to help.
    draining: HashSet<usize>,
}

/// The stalls of the last round that are certain. Only the nodes up to the last of the `suspected` ones are tried.
pub(crate) fn prove(rounds: &[Drains], suspected: &[Stall], is_sequential: bool) -> Vec<Stall> {
    let Some(drains) = rounds.last() else { return Vec::new() };
    let mut suspects: HashSet<usize> = suspected.iter().map(|stall| stall.node).collect();
    let (mut proof, mut stalls) = (Proof::new(rounds, suspects.clone(), is_sequential), Vec::new());
    for turn in &drains.round.turns {
        if suspects.is_empty() {
            break;
        }
        if (suspects.remove(&turn.node) || is_sequential) && turn.progress != Progress::Drained {
            stalls.extend(proof.stalls_on(drains, &drains.facts.nodes[turn.node]));
        }
        if is_sequential {
            proof.pass(drains, *turn);
        }
    }
    stalls.retain(|stall| !may_get_a_node(drains.facts, stall));
    stalls
}

impl<'p, 'a> Proof<'p, 'a> {
    /// The cluster just before the last round. `rounds` must not be empty.
    pub fn new(rounds: &[Drains<'p, 'a>], draining: HashSet<usize>, is_sequential: bool) -> Self {
        let (stage, request) = (Stage::new(rounds[0].placement, true), rounds[0].request);
        let mut proof = Self { stage, request, is_sequential, is_loose: false, draining };
        proof.retry();
        proof.draining.clear();
        if is_sequential {
            for drains in &rounds[..rounds.len() - 1] {
                drains.round.turns.iter().for_each(|turn| proof.pass(drains, *turn));
            }
        } else {
            // Any node may be drained first, and its finished pods deleted.
            for drains in rounds {
                drains.nodes().for_each(|node| proof.stage.tally_finished(drains, node, -1));
            }
        }
        proof
    }

    /// Leaves the stage as it found it.
    fn stalls_on(&mut self, drains: &Drains, node: &'a NodeView<'a>) -> Vec<Stall> {
        let (facts, leaving) = (self.stage.facts, self.stage.leaving(drains, node));
        let mut by_budget: BTreeMap<usize, Vec<PodId>> = BTreeMap::new();
        for id in &leaving {
            // An unready pod may be evicted for free, and one that runs to completion may be gone.
            let pod = &facts.pods[*id];
            if let Fate::Guarded(budget) = drains.fate(*id)
                && health(facts, pod) == Health::Ready
                && pod.runs_for_ever()
            {
                by_budget.entry(budget).or_default().push(*id);
            }
        }
        let (was_cordoned, change) = (self.stage.placement.is_cordoned(node), i64::from(self.is_sequential));
        self.stage.placement.cordon(node, true);
        self.stage.tally_finished(drains, node, -change);
        self.draining.insert(node.index);
        let mut stalls = Vec::new();
        self.stage.placement.put_all_anywhere(&leaving);
        for (budget, pods) in by_budget {
            let (allowance, pending) = (*self.stage.allowance(budget), self.stage.pending.clone());
            self.stage.placement.put_all(&pods, Some(node.index));
            stalls.extend(self.drain(node, budget, pods.clone()));
            self.stage.placement.put_all_anywhere(&pods);
            self.stage.placement.put_all(&pending, None);
            (*self.stage.allowance(budget), self.stage.pending) = (allowance, pending);
        }
        self.stage.placement.put_all(&leaving, Some(node.index));
        self.draining.remove(&node.index);
        self.stage.tally_finished(drains, node, change);
        self.stage.placement.cordon(node, was_cordoned);
        stalls
    }

    /// Evicts one budget's pods, each time one whose replacement fits somewhere if there is such a pod.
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
            if !self.stage.allowance(budget).has_one_to_spare() {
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

    /// Takes a node through its drain and its uncordon, and keeps only what is certain about where the pods go.
    pub fn pass(&mut self, drains: &Drains, turn: Turn) {
        let (facts, node) = (self.stage.facts, &self.stage.facts.nodes[turn.node]);
        let mut leaving = Vec::new();
        if turn.progress != Progress::Drained {
            self.stage.tally_finished(drains, node, -1);
            leaving = self.stage.leaving(drains, node);
        }
        self.stage.placement.cordon(node, true);
        for id in &leaving {
            self.stage.placement.put(*id, None);
            self.stage.tally(*id, -1);
        }
        leaving.retain(|id| self.stage.is_replaced(*id));
        let depends_on_the_others = |id: PodId| {
            let (spec, owner) = (&facts.pods[id].spec, |id: PodId| &facts.pods[id].owner);
            let has_sibling = || leaving.iter().any(|other| *other != id && owner(*other) == owner(id));
            leaving.len() > 1 && spec.follows_others() && (!spec.attracting().is_empty() || has_sibling())
        };
        let choice = |id: &PodId| (*id, if depends_on_the_others(*id) { Choice::Unknown } else { self.choice(*id) });
        self.settle(leaving.iter().map(choice).collect());
        if drains.round.keep_cordoned {
            self.draining.insert(node.index);
        } else {
            self.stage.placement.cordon(node, false);
        }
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
        // A pod whose predecessor may have to wait may be created only later, when it has other nodes to choose from.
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
        placed.retain(|id| !self.is_sequential || (self.is_loose && takes_room(*id)));
        for id in placed {
            self.stage.placement.put_anywhere(id);
        }
    }

    fn choice(&self, id: PodId) -> Choice {
        let facts = self.stage.facts;
        let (candidate, mut first) = (Candidate::of(&self.stage.placement, id), None);
        // Where other drains may move pods, a full node may have room by then.
        let (all, with_room) = (candidate.nodes(), candidate.nodes_with_room(When::AfterUncordon, 0));
        let mut all = all.iter().map(|index| &facts.nodes[*index]);
        let nodes: &mut dyn Iterator<Item = &NodeView> = if self.is_sequential { &mut { with_room } } else { &mut all };
        for node in nodes {
            let verdict = candidate.verdict(node);
            let may_be_temporary = |objection: &Objection| match objection {
                Objection::Taint(taint) => taint.is_lifecycle(),
                Objection::Claim { .. } => true,
                // Maintenance of another node ends with an uncordon.
                Objection::Cordoned => {
                    let is_left = facts.pods[id].node() == Some(node.index) || self.draining.contains(&node.index);
                    self.request.in_maintenance.contains(&node.index) && !is_left
                }
                other => other.is_crowding() && !self.is_sequential,
            };
            match (verdict.fits(), first) {
                (Some(true), None) => first = Some(node.index),
                (Some(true), Some(first)) => return Choice::Several(first),
                (Some(false), _) if !verdict.objections.iter().all(may_be_temporary) => {}
                _ => return Choice::Unknown,
            }
        }
        first.map_or(Choice::None, Choice::One)
    }
}

/// Whether an autoscaler may end the stall by adding a node.
fn may_get_a_node(facts: &Facts, stall: &Stall) -> bool {
    let Obstacle::Budget(_, Shortfall::Unschedulable(bar)) = &stall.obstacle else { return false };
    let is_pinned = |id: &PodId| facts.pods[*id].spec.node_selector.contains_key(label::HOSTNAME);
    *bar != Bar::Volume && !stall.culprits.iter().any(is_pinned) && facts.has_autoscaler()
}
