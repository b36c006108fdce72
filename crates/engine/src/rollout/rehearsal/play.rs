//! One way that the drains can go, with each replacement on a node that is chosen for it.

use std::collections::{BTreeMap, VecDeque};

use foldhash::{HashMap, HashSet};

use super::eviction::{Drains, Fate};
use super::stage::Stage;
use super::{NodeDrain, Obstacle, Shortfall, Stall};
use crate::facts::{Facts, NodeView, PodId, Unknown};
use crate::scheduling::{Candidate, volume_limits};

/// The scheduler scores a sample of a large cluster too.
const SAMPLE: usize = 8;
/// A pod under no budget stalls nothing, so it is not worth trying on every node of a large and full cluster.
const MOST_TRIED: usize = 200;
/// Among more nodes than this, a pod goes straight to one that has just been emptied, as the scheduler favours those
/// too. Otherwise it would be moved many times, and more often the larger the cluster.
const LARGE: usize = 200;
/// The forecast needs only the first stalls, and each takes a pass over all the nodes.
const MOST_STALLS: usize = 50;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Luck {
    /// A replacement goes where the scheduler's scores favour: away from its siblings, to the emptiest node.
    Usual,
    /// It goes beside its siblings, on a node that is still to be drained, and the pods with no place go first.
    Bad,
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
    luck: Luck,
    /// The nodes whose drain is over.
    done: Vec<bool>,
    /// The last of those: a sample, or one for each slot.
    emptied: Vec<&'a NodeView<'a>>,
    /// Where the next search starts.
    cursor: usize,
    /// The pods that were moved past a stall.
    forced: HashSet<PodId>,
}

/// A drain in progress.
struct Slot<'a> {
    node: &'a NodeView<'a>,
    /// Its place in the order.
    turn: usize,
    waiting: Vec<PodId>,
}

/// Plays the chain of Plans, and tells of the last.
pub(super) fn play(chain: &[Drains], luck: Luck) -> (Vec<NodeDrain>, Vec<Stall>) {
    let Some(first) = chain.first() else { return Default::default() };
    let (placement, mut outcome) = (first.rollout.placement, Default::default());
    let alone = if luck == Luck::Usual { lone_workloads(placement.facts) } else { HashMap::default() };
    let (done, forced) = (vec![false; placement.facts.nodes.len()], HashSet::default());
    let (stage, emptied) = (Stage::new(placement, false), Vec::new());
    let mut play = Play { stage, drains: first, luck, done, emptied, cursor: 0, forced };
    for drains in chain {
        (play.drains, play.forced) = (drains, HashSet::default());
        outcome = play.run(&alone);
    }
    outcome
}

impl<'a> Play<'_, 'a> {
    fn run(&mut self, alone: &HashMap<PodId, usize>) -> (Vec<NodeDrain>, Vec<Stall>) {
        let mut queue: VecDeque<_> = self.drains.order.nodes.iter().map(|node| node.view).collect();
        let (mut told, mut stalls, mut slots) = (Vec::new(), Vec::new(), Vec::<Slot>::new());
        self.retry(None);
        while stalls.len() < MOST_STALLS && !(queue.is_empty() && slots.is_empty()) {
            let starting: Vec<_> = queue.drain(..(self.drains.slots() - slots.len()).min(queue.len())).collect();
            for node in &starting {
                self.stage.placement.cordon(node, true);
            }
            for node in starting {
                let slot = Slot { node, turn: told.len(), waiting: self.evictable(node) };
                told.push(self.describe(&slot, alone));
                slots.push(slot);
            }
            for slot in &mut slots {
                self.evict(slot, &mut told[slot.turn], false);
            }
            // No drain can end, so none frees anything for another. Each is then taken as mended, to find the next.
            if slots.iter().all(|slot| !slot.waiting.is_empty()) {
                stalls.extend(slots.iter().flat_map(|slot| self.stalls_of(slot)));
                for slot in &mut slots {
                    self.forced.extend(&slot.waiting);
                    self.evict(slot, &mut told[slot.turn], true);
                }
            }
            for slot in slots.extract_if(.., |slot| slot.waiting.is_empty()) {
                self.done[slot.node.index] = true;
                let kept = self.drains.slots().max(SAMPLE);
                self.emptied.push(slot.node);
                self.emptied.drain(..self.emptied.len().saturating_sub(kept));
                self.stage.placement.cordon(slot.node, false);
                self.retry(Some(slot.node));
            }
        }
        if self.stage.facts.nodes.len() > LARGE && self.drains.has_guarded_pods() {
            let why = format!(
                "above {LARGE} nodes fewer of the scheduler's choices are tried, so a possible stall can be missed"
            );
            self.drains.rollout.unknowns.add(Unknown::new("DrainBlocked", why));
        }
        (told, stalls)
    }

    fn evictable(&mut self, node: &NodeView) -> Vec<PodId> {
        let mut pods = self.stage.placement.pods_on(node).to_vec();
        pods.retain(|id| self.drains.fate(*id) != Fate::Stays && !self.drains.rollout.is_past_drain(node));
        if self.luck == Luck::Bad {
            // The others take the room first.
            pods.sort_by_cached_key(|id| {
                self.is_guarded(*id).then(|| !matches!(self.choose(*id, None), Place::Nowhere))
            });
        }
        pods
    }

    fn describe(&mut self, slot: &Slot, alone: &HashMap<PodId, usize>) -> NodeDrain {
        let mut down: Vec<(PodId, usize)> = slot.waiting.iter().filter_map(|id| Some((*id, *alone.get(id)?))).collect();
        down.retain(|(id, _)| {
            self.stage.facts.pods[*id].node() == Some(slot.node.index)
                && match self.drains.fate(*id) {
                    Fate::Guarded(budget) => self.stage.allowance(budget).desired == 0,
                    fate => fate == Fate::Leaves,
                }
        });
        NodeDrain { node: slot.node.index, evicted: slot.waiting.len(), down, homeless: Vec::new() }
    }

    /// Evicts in waves, as kubectl asks for all at once and again after each refusal, until the budgets allow no more.
    fn evict(&mut self, slot: &mut Slot, told: &mut NodeDrain, force: bool) {
        loop {
            let leaves = |id: &mut PodId| {
                let may = force || self.may_evict(*id);
                if may {
                    self.stage.placement.put(*id, None);
                    self.stage.tally(*id, -1);
                }
                may
            };
            let wave: Vec<PodId> = slot.waiting.extract_if(.., leaves).collect();
            if wave.is_empty() {
                return;
            }
            for id in wave {
                let is_operated = matches!(self.drains.fate(id), Fate::Operated(_));
                if self.stage.is_replaced(id) && !self.place(id, if is_operated { Some(slot.node) } else { None }) {
                    self.stage.pending.push(id);
                    let was_here = self.stage.facts.pods[id].node() == Some(slot.node.index);
                    told.homeless.extend((was_here && !force && !is_operated).then_some(id));
                }
            }
            self.retry(Some(slot.node));
        }
    }

    /// The Eviction API's rule.
    fn may_evict(&mut self, id: PodId) -> bool {
        let Fate::Guarded(budget) = self.drains.fate(id) else { return true };
        let (facts, own) = (self.stage.facts, *self.stage.allowance(budget));
        let is_lenient = facts.budgets[budget].spec.unhealthy_pod_eviction_policy == "AlwaysAllow";
        let is_spare =
            is_lenient || facts.pods[id].status.phase == "Pending" || (own.desired > 0 && own.healthy >= own.desired);
        (is_spare && !self.stage.counts(id)) || self.stage.has_one_to_spare(budget)
    }

    fn stalls_of(&mut self, slot: &Slot) -> Vec<Stall> {
        let mut by_budget: BTreeMap<usize, Vec<PodId>> = BTreeMap::new();
        for id in &slot.waiting {
            if let Fate::Guarded(budget) = self.drains.fate(*id) {
                by_budget.entry(budget).or_default().push(*id);
            }
        }
        let stalls = by_budget.into_iter().map(|(budget, pods)| self.stage.stall(slot.node, budget, pods));
        // A budget without slack lets no pod move. Those that were taken to, for its first stall, make no second.
        let is_echo = |stall: &Stall| {
            matches!(stall.obstacle, Obstacle::Budget { why: Shortfall::NoSlack, .. })
                && stall.pods.iter().all(|id| self.forced.contains(id))
        };
        stalls.filter(|stall| !is_echo(stall)).collect()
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
        true
    }

    fn choose(&mut self, id: PodId, only: Option<&NodeView>) -> Place {
        let (facts, placement) = (self.stage.facts, &self.stage.placement);
        let pod = &facts.pods[id];
        let candidate = Candidate::of(placement, id);
        // Bad luck befalls only a pod under a budget there, and only on its first move.
        let is_unlucky = self.luck == Luck::Bad && self.is_guarded(id) && pod.node().is_some_and(|own| !self.done[own]);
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
        let most = if self.is_guarded(id) { nodes.len() } else { nodes.len().min(MOST_TRIED) };
        let (mut fitting, mut unsure, start) = (Vec::new(), most < nodes.len(), self.cursor);
        let mut doubt = None;
        for node in (start..start + most).map(|at| &facts.nodes[nodes[at % nodes.len()]]) {
            self.cursor += 1;
            let verdict = candidate.verdict(node);
            doubt = doubt.or(verdict.doubt);
            match verdict.fits() {
                Some(true) => fitting.push(node),
                Some(false) => {}
                None => unsure = true,
            }
            if fitting.len() >= (if is_large { 2 } else { SAMPLE }) || (candidate.is_in_doubt() && unsure) {
                break;
            }
        }
        if self.is_guarded(id) {
            let unknowns = &self.drains.rollout.unknowns;
            unknowns.ask(volume_limits(facts, pod).map_or(Ok(()), Err));
            if let Some(what) = doubt.filter(|_| fitting.is_empty()) {
                let why = format!("an evicted pod is assumed to fit on another node, although that depends on {what}");
                unknowns.add(Unknown::new("DrainBlocked", why));
            }
        }
        let score = |node: &&NodeView<'a>| {
            let is_sibling = |other: &&PodId| facts.pods[**other].owner == pod.owner;
            let siblings = if is_large { 0 } else { placement.pods_on(node).iter().filter(is_sibling).count() };
            let spare = placement.spare(node);
            match self.luck {
                Luck::Usual => (false, usize::MAX - siblings, spare, usize::MAX - node.index),
                Luck::Bad => (!self.done[node.index], siblings, spare, node.index),
            }
        };
        fitting
            .into_iter()
            .max_by_key(score)
            .map_or(if unsure { Place::Somewhere } else { Place::Nowhere }, |node| Place::On(node.index))
    }
}

/// The workloads whose ready pods all share a node: one of those pods, and their number.
fn lone_workloads(facts: &Facts) -> HashMap<PodId, usize> {
    let mut workloads: HashMap<_, Option<(PodId, usize)>> = HashMap::default();
    for (id, view) in
        facts.pods.iter().filter(|(_, view)| view.is_live() && view.is_ready() && !view.is_owned_by("Job"))
    {
        let (kind, name) = view.workload();
        let seen = workloads.entry((&view.namespace, kind, name)).or_insert(Some((id, 0)));
        *seen =
            seen.filter(|(first, _)| facts.pods[*first].node() == view.node()).map(|(first, count)| (first, count + 1));
    }
    workloads.into_values().flatten().collect()
}
