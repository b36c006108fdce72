//! One way that the drains can go, with a node chosen for each replacement.

use std::collections::{BTreeMap, VecDeque};

use foldhash::HashSet;
use planwatch_cluster::{NodeView, PodId, Unknown};
use planwatch_scheduler::{Candidate, volume_limits};

use crate::eviction::{Drains, Fate};
use crate::outcome::{NodeDrain, Obstacle, Shortfall, Stall};
use crate::request::Progress;
use crate::stage::Stage;
use crate::workloads::{WorkloadId, Workloads};

/// The scheduler also scores only a sample of a large cluster's nodes.
const SAMPLE: usize = 8;
/// A pod under no budget cannot stall a drain, so it is not worth trying on every node of a large, full cluster.
const MOST_TRIED: usize = 200;
/// Among more nodes than this, a pod goes straight to one that has just been drained, which the scheduler favours too.
/// Otherwise it would be moved many times, and more often the larger the cluster.
const LARGE: usize = 200;

/// Which of the nodes that fit a replacement gets.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scheduling {
    /// What the scheduler's scores favour: away from its siblings, on the emptiest node.
    Likely,
    /// Beside its siblings, on a node that is still to be drained. The pods that fit nowhere are evicted first.
    WorstCase,
}

#[derive(Default)]
pub(crate) struct Played {
    pub drains: Vec<NodeDrain>,
    pub stalls: Vec<Stall>,
    /// By workload: the most replicas that were unavailable at once, and the node that was being drained then.
    pub dips: Vec<(usize, usize)>,
}

enum Place {
    On(usize),
    /// It may fit, for all that is known.
    Somewhere,
    Nowhere,
}

struct Play<'p, 'a> {
    stage: Stage<'a>,
    drains: &'p Drains<'p, 'a>,
    workloads: &'p Workloads,
    scheduling: Scheduling,
    /// The nodes whose drain is over.
    done: Vec<bool>,
    /// The last of those: a sample, or one for each slot.
    emptied: Vec<&'a NodeView<'a>>,
    /// Where the next search starts.
    cursor: usize,
    /// The pods that were moved past a stall.
    forced: HashSet<PodId>,
    /// The evicted pods that have no replacement yet, and their number by workload.
    evicted: HashSet<PodId>,
    unavailable: Vec<usize>,
    played: Played,
}

/// A drain in progress.
struct Slot<'a> {
    node: &'a NodeView<'a>,
    /// Its place in the order.
    turn: usize,
    waiting: Vec<PodId>,
}

/// Plays each round, and reports on the last.
pub(crate) fn play(rounds: &[Drains], workloads: &Workloads, scheduling: Scheduling) -> Played {
    let Some(first) = rounds.first() else { return Played::default() };
    let mut play = Play {
        stage: Stage::new(first.placement, false),
        drains: first,
        workloads,
        scheduling,
        done: vec![false; first.facts.nodes.len()],
        emptied: Vec::new(),
        cursor: 0,
        forced: HashSet::default(),
        evicted: HashSet::default(),
        unavailable: vec![0; workloads.ready.len()],
        played: Played::default(),
    };
    for drains in rounds {
        (play.drains, play.forced) = (drains, HashSet::default());
        play.played = Played { dips: vec![(0, 0); workloads.ready.len()], ..Played::default() };
        play.run();
    }
    if first.facts.nodes.len() > LARGE && play.drains.has_guarded_pods() {
        let why = format!(
            "above {LARGE} nodes fewer of the scheduler's choices are tried, so a possible stall can be missed"
        );
        first.unknowns.add(Unknown::new("DrainBlocked", why));
    }
    play.played
}

impl<'a> Play<'_, 'a> {
    fn run(&mut self) {
        let (facts, round) = (self.stage.facts, self.drains.round);
        let (mut queue, mut slots) = (VecDeque::from_iter(&round.turns), Vec::<Slot>::new());
        self.retry(None);
        while !(queue.is_empty() && slots.is_empty()) {
            let starting: Vec<_> = queue.drain(..(round.slots() - slots.len()).min(queue.len())).collect();
            for turn in &starting {
                self.stage.placement.cordon(&facts.nodes[turn.node], true);
            }
            slots.extend(starting.into_iter().map(|turn| self.start(&facts.nodes[turn.node], turn.progress)));
            self.evict(&mut slots, false);
            // No drain can end, so none frees anything for another. Each is then treated as fixed, to find the next.
            if slots.iter().all(|slot| !slot.waiting.is_empty()) {
                for slot in &slots {
                    self.note_stalls(slot);
                }
                self.forced.extend(slots.iter().flat_map(|slot| &slot.waiting));
                self.evict(&mut slots, true);
            }
            for slot in slots.extract_if(.., |slot| slot.waiting.is_empty()) {
                self.finish(slot.node);
            }
        }
    }

    fn start(&mut self, node: &'a NodeView<'a>, progress: Progress) -> Slot<'a> {
        let (facts, drains) = (self.stage.facts, self.drains);
        let (mut waiting, mut terminating) = (Vec::new(), Vec::new());
        if progress != Progress::Drained {
            self.stage.tally_finished(drains, node, -1);
            waiting = self.stage.leaving(drains, node);
            terminating.extend(
                node.pods.iter().filter(|id| facts.pods[**id].is_deleting() && drains.fate(**id) != Fate::Stays),
            );
        }
        if self.scheduling == Scheduling::WorstCase {
            // The pods under no budget take the free room first.
            waiting.sort_by_cached_key(|id| {
                self.is_guarded(*id).then(|| !matches!(self.choose(*id, None), Place::Nowhere))
            });
        }
        let drain = NodeDrain { node: node.index, evicted: waiting.len(), terminating, unschedulable: Vec::new() };
        self.played.drains.push(drain);
        Slot { node, turn: self.played.drains.len() - 1, waiting }
    }

    fn finish(&mut self, node: &'a NodeView<'a>) {
        self.done[node.index] = true;
        if !self.drains.round.keep_cordoned {
            self.emptied.push(node);
            self.emptied.drain(..self.emptied.len().saturating_sub(self.drains.round.slots().max(SAMPLE)));
            self.stage.placement.cordon(node, false);
            self.retry(Some(node));
        }
    }

    /// Evicts in waves until the budgets allow no more, as kubectl asks for all pods at once and again after a refusal.
    fn evict(&mut self, slots: &mut [Slot], force: bool) {
        loop {
            let mut wave: Vec<(PodId, usize)> = Vec::new();
            for (at, slot) in slots.iter_mut().enumerate() {
                let leaving = slot.waiting.extract_if(.., |id| self.try_evict(*id, slot.node, force));
                wave.extend(leaving.map(|id| (id, at)));
            }
            if wave.is_empty() {
                return;
            }
            let mut emptier: Vec<&NodeView> = wave.iter().map(|(_, at)| slots[*at].node).collect();
            for (id, at) in wave {
                let (Slot { node, turn, .. }, is_operated) =
                    (&slots[at], matches!(self.drains.fate(id), Fate::Operated(_)));
                if self.stage.is_replaced(id) && !self.place(id, is_operated.then_some(*node)) {
                    self.stage.pending.push(id);
                    let was_here = self.stage.facts.pods[id].node() == Some(node.index);
                    self.played.drains[*turn].unschedulable.extend((was_here && !force && !is_operated).then_some(id));
                }
            }
            emptier.dedup_by_key(|node| node.index);
            for node in emptier {
                self.retry(Some(node));
            }
        }
    }

    fn try_evict(&mut self, id: PodId, node: &NodeView, force: bool) -> bool {
        if !force && !self.may_evict(id) {
            return false;
        }
        self.stage.placement.put(id, None);
        self.stage.tally(id, -1);
        if let Some(workload) = self.workload(id).filter(|_| !force && self.evicted.insert(id)) {
            self.unavailable[workload] += 1;
            if self.unavailable[workload] > self.played.dips[workload].0 {
                self.played.dips[workload] = (self.unavailable[workload], node.index);
            }
        }
        true
    }

    fn workload(&self, id: PodId) -> Option<WorkloadId> {
        self.workloads.of(self.stage.facts, id)
    }

    /// The Eviction API's rule.
    fn may_evict(&mut self, id: PodId) -> bool {
        let Fate::Guarded(budget) = self.drains.fate(id) else { return true };
        let (facts, allowance) = (self.stage.facts, *self.stage.allowance(budget));
        let may_go_unready = facts.budgets[budget].spec.unhealthy_pod_eviction_policy == "AlwaysAllow"
            || facts.pods[id].status.phase == "Pending"
            || (allowance.desired > 0 && allowance.healthy >= allowance.desired);
        (may_go_unready && !self.stage.counts(id)) || allowance.has_one_to_spare()
    }

    fn note_stalls(&mut self, slot: &Slot) {
        let mut by_budget: BTreeMap<usize, Vec<PodId>> = BTreeMap::new();
        for id in &slot.waiting {
            if let Fate::Guarded(budget) = self.drains.fate(*id) {
                by_budget.entry(budget).or_default().push(*id);
            }
        }
        for (budget, pods) in by_budget {
            let stall = self.stage.stall(slot.node, budget, pods);
            // A budget that never allows a disruption lets no pod move: skip those that were moved past its first stall.
            let is_closed = matches!(stall.obstacle, Obstacle::Budget(_, Shortfall::NoSlack | Shortfall::NoScale));
            if !(is_closed && stall.pods.iter().all(|id| self.forced.contains(id))) {
                self.played.stalls.push(stall);
            }
        }
    }

    /// Tries the pending pods again. `changed` is the only node that has more to offer, unless pods follow each other.
    fn retry(&mut self, changed: Option<&NodeView>) {
        loop {
            let mut pending = std::mem::take(&mut self.stage.pending);
            let before = pending.len();
            pending.retain(|id| {
                let pod = &self.stage.facts.pods[*id];
                let follows = pod.spec.follows_others() || (self.is_guarded(*id) && pod.is_owned_by("StatefulSet"));
                !self.place(*id, changed.filter(|_| !follows))
            });
            self.stage.pending = pending;
            if self.stage.pending.len() == before {
                return;
            }
        }
    }

    fn is_guarded(&self, id: PodId) -> bool {
        matches!(self.drains.fate(id), Fate::Guarded(_))
    }

    fn place(&mut self, id: PodId, only: Option<&NodeView>) -> bool {
        if self.is_guarded(id) && self.stage.is_held_back(id) {
            return false;
        }
        match self.choose(id, only) {
            Place::Nowhere => return false,
            Place::On(node) => self.stage.placement.put(id, Some(node)),
            Place::Somewhere => self.stage.placement.put_anywhere(id),
        }
        self.stage.tally(id, 1);
        if let Some(workload) = self.workload(id).filter(|_| self.evicted.remove(&id)) {
            self.unavailable[workload] -= 1;
        }
        true
    }

    fn choose(&mut self, id: PodId, only: Option<&NodeView>) -> Place {
        let (facts, placement) = (self.stage.facts, &self.stage.placement);
        let (pod, candidate, is_guarded) = (&facts.pods[id], Candidate::of(placement, id), self.is_guarded(id));
        if is_guarded && let Some(unknown) = volume_limits(facts, pod) {
            self.drains.unknowns.add(unknown);
        }
        // The worst case is tried only for a pod under a budget, and only on its first move.
        let is_unlucky =
            self.scheduling == Scheduling::WorstCase && is_guarded && pod.node().is_some_and(|node| !self.done[node]);
        let is_large = facts.nodes.len() > LARGE;
        if is_large && only.is_none() && !is_unlucky {
            for _ in 0..self.emptied.len().min(SAMPLE) {
                self.cursor += 1;
                let node = self.emptied[self.cursor % self.emptied.len()];
                if candidate.verdict(node).fits() == Some(true) {
                    return Place::On(node.index);
                }
            }
        }
        let nodes = only.map_or_else(|| candidate.nodes(), |node| [node.index].into());
        let most = if is_guarded { nodes.len() } else { nodes.len().min(MOST_TRIED) };
        let (mut fitting, mut doubt, start) = (Vec::new(), None, self.cursor);
        for node in (start..start + most).map(|at| &facts.nodes[nodes[at % nodes.len()]]) {
            self.cursor += 1;
            let verdict = candidate.verdict(node);
            doubt = doubt.or(verdict.doubt);
            fitting.extend((verdict.fits() == Some(true)).then_some(node));
            if fitting.len() >= (if is_large { 2 } else { SAMPLE }) || (candidate.is_in_doubt() && doubt.is_some()) {
                break;
            }
        }
        if let Some(what) = doubt.filter(|_| is_guarded && fitting.is_empty()) {
            let why = format!("an evicted pod is assumed to fit on another node, although that depends on {what}");
            self.drains.unknowns.add(Unknown::new("DrainBlocked", why));
        }
        let score = |node: &&NodeView<'a>| {
            let is_sibling = |other: &&PodId| facts.pods[**other].owner == pod.owner;
            let siblings = if is_large { 0 } else { placement.pods_on(node).iter().filter(is_sibling).count() };
            let spare = placement.spare(node);
            match self.scheduling {
                Scheduling::Likely => (false, usize::MAX - siblings, spare, usize::MAX - node.index),
                Scheduling::WorstCase => (!self.done[node.index], siblings, spare, node.index),
            }
        };
        let unplaced = if doubt.is_some() || most < nodes.len() { Place::Somewhere } else { Place::Nowhere };
        fitting.into_iter().max_by_key(score).map_or(unplaced, |node| Place::On(node.index))
    }
}
