//! One way that the drains can go, with a node chosen for each replacement.

use std::collections::{BTreeMap, VecDeque};

use foldhash::HashSet;
use planwatch_cluster::{NodeView, PodId, Unknown};
use planwatch_scheduler::{Candidate, When, may_fit};

use crate::eviction::{Drains, Fate};
use crate::outcome::{NodeDrain, Obstacle, Shortfall, Stall};
use crate::request::Progress;
use crate::stage::Stage;
use crate::workloads::{WorkloadId, Workloads};

/// How many of the nodes that fit are scored, beside the favourites. The scheduler also scores only a sample.
const SAMPLE: usize = 8;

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
    /// The last of those, one for each slot.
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
            waiting.sort_by_cached_key(|id| self.is_guarded(*id).then(|| self.has_a_place(*id)));
        }
        let drain = NodeDrain { node: node.index, evicted: waiting.len(), terminating, unschedulable: Vec::new() };
        self.played.drains.push(drain);
        Slot { node, turn: self.played.drains.len() - 1, waiting }
    }

    fn finish(&mut self, node: &'a NodeView<'a>) {
        self.done[node.index] = true;
        if !self.drains.round.keep_cordoned {
            self.emptied.push(node);
            self.emptied.drain(..self.emptied.len().saturating_sub(self.drains.round.slots()));
            self.stage.placement.cordon(node, false);
            self.retry(Some(node));
        }
    }

    /// Evicts in waves until the budgets allow no more, as kubectl asks for all pods at once and again after a refusal.
    fn evict(&mut self, slots: &mut [Slot<'a>], force: bool) {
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
    fn retry(&mut self, changed: Option<&'a NodeView<'a>>) {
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

    fn place(&mut self, id: PodId, only: Option<&'a NodeView<'a>>) -> bool {
        if !may_fit(&self.stage.placement, id, only) || (self.is_guarded(id) && self.stage.is_held_back(id)) {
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

    /// Whether [`Self::choose`] would place the pod.
    fn has_a_place(&self, id: PodId) -> bool {
        may_fit(&self.stage.placement, id, None) && {
            let candidate = Candidate::of(&self.stage.placement, id);
            let mut nodes = candidate.nodes_with_room(When::AfterPreemption, self.cursor);
            nodes.any(|node| candidate.verdict(node).fits() != Some(false))
        }
    }

    fn choose(&mut self, id: PodId, only: Option<&'a NodeView<'a>>) -> Place {
        let (candidate, is_guarded) = (Candidate::of(&self.stage.placement, id), self.is_guarded(id));
        if is_guarded && let Some(unknown) = candidate.volume_limits() {
            self.drains.unknowns.add(unknown);
        }
        let nodes = |when| {
            let all = only.is_none().then(|| candidate.nodes_with_room(when, self.cursor));
            all.into_iter().flatten().chain(only)
        };
        let fits = |node: &&NodeView<'a>| candidate.verdict(node).fits() == Some(true);
        let sample: Vec<_> =
            nodes(When::Now).take_while(|_| !candidate.is_in_doubt()).filter(fits).take(SAMPLE).collect();
        // A sample that is not full has every node that fits.
        let favourites = if sample.len() == SAMPLE { self.favourites(id) } else { Vec::new() };
        let scored = sample.iter().copied().chain(favourites.into_iter().filter(fits));
        let best = scored.max_by_key(|node| self.score(id, node));
        let doubt = best
            .is_none()
            .then(|| nodes(When::AfterPreemption).find_map(|node| candidate.verdict(node).doubt))
            .flatten();
        if let Some(what) = doubt.filter(|_| is_guarded) {
            let why = format!("an evicted pod is assumed to fit on another node, although that depends on {what}");
            self.drains.unknowns.add(Unknown::new("DrainBlocked", why));
        }
        self.cursor = sample.last().map_or(self.cursor, |node| node.index + 1);
        best.map_or(if doubt.is_some() { Place::Somewhere } else { Place::Nowhere }, |node| Place::On(node.index))
    }

    /// The nodes that are likely to score best. They are always scored, so that the size of the cluster does not decide
    /// whether a sample has them.
    fn favourites(&self, id: PodId) -> Vec<&'a NodeView<'a>> {
        match self.scheduling {
            Scheduling::Likely => {
                Vec::from_iter(self.cursor.checked_rem(self.emptied.len()).map(|at| self.emptied[at]))
            }
            Scheduling::WorstCase => {
                let replicas = self.workload(id).into_iter().flat_map(|workload| &self.workloads.ready[workload]);
                let nodes = replicas.take(SAMPLE).filter_map(|other| self.stage.placement.node_of(*other));
                nodes.filter(|node| !self.done[node.index]).collect()
            }
        }
    }

    /// The node with the highest score is chosen.
    fn score(&self, id: PodId, node: &NodeView<'a>) -> (bool, usize, i128, usize) {
        let placement = &self.stage.placement;
        let siblings = placement.pods_on(node).iter().filter(|other| self.workloads.are_siblings(id, **other)).count();
        match self.scheduling {
            Scheduling::Likely => (false, usize::MAX - siblings, placement.spare(node), usize::MAX - node.index),
            Scheduling::WorstCase => (!self.done[node.index], siblings, placement.spare(node), node.index),
        }
    }
}
