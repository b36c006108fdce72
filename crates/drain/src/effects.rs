//! What the drains cost each workload: down, perhaps down, degraded or lost.

use std::collections::{BTreeMap, HashSet};

use foldhash::HashMap;
use planwatch_cluster::{PodId, PodInfo};

use crate::budget::Allowance;
use crate::eviction::{Drains, Fate};
use crate::health::{Health, health};
use crate::outcome::{Effect, Impact, NodeDrain};
use crate::proof::Proof;
use crate::request::Progress;
use crate::workloads::{WorkloadId, Workloads};

/// What a node's turn is taken to last where none has been timed. It is short, so that a slow start is not overlooked.
const SHORT_TURN_SECONDS: u32 = 30;

/// `drained` and `dips` are those of the likely run. `rounds` must not be empty.
pub(crate) fn effects(
    rounds: &[Drains],
    workloads: &Workloads,
    drained: &[NodeDrain],
    dips: &[(usize, usize)],
    is_sequential: bool,
) -> Vec<Effect> {
    let drains = &rounds[rounds.len() - 1];
    let mut exposure = Exposure::new(rounds, drained);
    let mut by_workload: BTreeMap<WorkloadId, Effect> = BTreeMap::new();
    for (id, (pods, &(unavailable, node))) in workloads.ready.iter().zip(dips).enumerate() {
        let worst = exposure.worst(pods, unavailable, node);
        let worst =
            worst.or_else(|| (unavailable > 0).then(|| (Impact::Degraded(unavailable.min(pods.len() - 1)), node)));
        by_workload.extend(worst.map(|(impact, node)| (id, Effect::new(drains.facts, pods, impact, node))));
    }
    by_workload.retain(|_, effect| effect.impact != Impact::Degraded(0));
    if is_sequential {
        confirm_outages(rounds, workloads, &mut by_workload);
    }
    doubt_outages(rounds, &mut by_workload);
    by_workload.into_values().chain(losses(drains)).collect()
}

/// Which workloads the drains can leave without a ready replica.
struct Exposure<'e, 'a> {
    drains: &'e Drains<'e, 'a>,
    /// By node: its place in the last round.
    turns: HashMap<usize, usize>,
    /// The nodes that an earlier round drains. Their pods may have moved anywhere.
    earlier: HashSet<usize>,
    /// The pods whose replacements wait for an uncordon.
    unschedulable: HashSet<PodId>,
    /// By budget.
    allowances: HashMap<usize, Allowance>,
    /// By budget: its pods that wait for a node now.
    pending: HashMap<usize, Vec<PodId>>,
}

impl<'e, 'a> Exposure<'e, 'a> {
    fn new(rounds: &'e [Drains<'e, 'a>], drained: &[NodeDrain]) -> Self {
        let (earlier, drains) = (&rounds[..rounds.len() - 1], &rounds[rounds.len() - 1]);
        let turns = drains.nodes().enumerate().map(|(turn, node)| (node.index, turn)).collect();
        let earlier = earlier.iter().flat_map(Drains::nodes).map(|node| node.index).collect();
        let unschedulable = drained.iter().flat_map(|drain| &drain.unschedulable).copied().collect();
        let mut pending = HashMap::<_, Vec<_>>::default();
        for (id, pod) in drains.facts.pods.iter().filter(|(_, pod)| pod.is_live() && !pod.is_bound()) {
            drains.facts.budgets_over(pod).iter().for_each(|budget| pending.entry(*budget).or_default().push(id));
        }
        Self { drains, turns, earlier, unschedulable, allowances: HashMap::default(), pending }
    }

    /// Whether the budgets let all of a workload's pods go at once. The Pending pods of other workloads count, since
    /// they may have started by then.
    fn may_all_go(&mut self, pods: &[PodId]) -> bool {
        let facts = self.drains.facts;
        let mut guarded: BTreeMap<usize, usize> = BTreeMap::new();
        for id in pods {
            match self.drains.fate(*id) {
                Fate::Leaves => {}
                Fate::Guarded(budget) => *guarded.entry(budget).or_default() += 1,
                Fate::Stays | Fate::Operated(_) | Fate::UnderSeveralBudgets => return false,
            }
        }
        let is_other = |id: &&PodId| facts.pods[**id].workload() != facts.pods[pods[0]].workload();
        let mut slack = |at: usize| {
            let now = *self.allowances.entry(at).or_insert_with(|| Allowance::of(facts, facts.budgets[at]));
            let more: i64 = self.pending.get(&at).into_iter().flatten().filter(is_other).map(|_| 1).sum();
            Allowance { healthy: now.healthy + more, ..now }.slack()
        };
        guarded.into_iter().all(|(budget, count)| slack(budget) >= count)
    }

    /// Whether a little bad luck takes the last replica, given that the likely run takes `dip` of them at once.
    fn is_close(&self, pods: &[PodId], dip: usize) -> bool {
        let (facts, round) = (self.drains.facts, self.drains.round);
        // The scheduler prefers to spread replicas, but may put one more beside its siblings.
        let together = dip.max(round.slots()) + usize::from(!facts.pods[pods[0]].is_kept_apart());
        // The replacements of earlier turns may still be starting. One that waited for an uncordon surely is.
        let turn = round.turn_seconds.unwrap_or(SHORT_TURN_SECONDS).max(1);
        let starting = facts.pods.seconds_to_start(pods).map_or(1, |seconds| (seconds / turn) as usize)
            + usize::from(pods.iter().any(|id| self.unschedulable.contains(id)));
        together.max(dip.max(round.slots()).saturating_mul(1 + starting)) >= pods.len()
    }

    /// The likely run has `dip` of the pods unavailable while it drains `node`.
    fn worst(&mut self, pods: &[PodId], dip: usize, node: usize) -> Option<(Impact, usize)> {
        let (drains, facts) = (self.drains, self.drains.facts);
        let nodes: Vec<usize> = pods.iter().map(|id| facts.pods[*id].node()).collect::<Option<_>>()?;
        let is_drained = |node: &usize| self.turns.contains_key(node) || self.earlier.contains(node);
        let last =
            nodes.iter().copied().filter(|node| self.turns.contains_key(node)).max_by_key(|node| self.turns[node]);
        let during = (dip >= pods.len()).then_some(node).or(last)?;
        if !nodes.iter().all(is_drained) || !self.may_all_go(pods) {
            return None;
        }
        let stay_until_then = nodes.iter().all(|node| !self.earlier.contains(node));
        let go_together =
            nodes.iter().all(|node| *node == nodes[0]) || nodes.iter().all(|node| drains.first.contains(node));
        if stay_until_then && go_together && is_evicted_at_once(drains, pods) {
            Some((Impact::Down, last.unwrap_or(during)))
        } else {
            self.is_close(pods, dip).then_some((Impact::MayBeDown, during))
        }
    }
}

/// A budget that other workloads share may spend its allowance on their pods, and so let these go one by one.
fn is_evicted_at_once(drains: &Drains, pods: &[PodId]) -> bool {
    let facts = drains.facts;
    let is_open = |id: &PodId| match drains.fate(*id) {
        Fate::Guarded(budget) => Allowance::of(facts, facts.budgets[budget]).desired == 0,
        _ => true,
    };
    pods.len() == 1 || is_open(&pods[0])
}

/// Finds the workloads whose replicas are certain to end up on one node, or without one, before that node is drained.
fn confirm_outages(rounds: &[Drains], workloads: &Workloads, effects: &mut BTreeMap<WorkloadId, Effect>) {
    let (drains, facts) = (&rounds[rounds.len() - 1], rounds[0].facts);
    if effects.values().all(|effect| effect.impact != Impact::MayBeDown) {
        return;
    }
    let mut proof = Proof::new(rounds, HashSet::new(), true);
    for turn in &drains.round.turns {
        let node = &facts.nodes[turn.node];
        let leaving = if turn.progress == Progress::Drained { Vec::new() } else { proof.stage.leaving(drains, node) };
        for workload in leaving.iter().filter_map(|id| workloads.of(facts, *id)) {
            let Some(effect) = effects.get_mut(&workload).filter(|effect| effect.impact == Impact::MayBeDown) else {
                continue;
            };
            let (pods, placement) = (&workloads.ready[workload], &proof.stage.placement);
            let is_gone =
                |id: &PodId| placement.node_of(*id).map_or(!placement.is_anywhere(*id), |own| own.index == turn.node);
            if pods.iter().all(is_gone) && is_evicted_at_once(drains, pods) {
                (effect.impact, effect.node) = (Impact::Down, turn.node);
            }
        }
        proof.pass(drains, *turn);
    }
}

/// An outage is not certain if another replica may be ready by then: one that is starting, or one that waits for a node and
/// may get the room that an earlier drain frees.
fn doubt_outages(rounds: &[Drains], effects: &mut BTreeMap<WorkloadId, Effect>) {
    let (drains, facts) = (&rounds[rounds.len() - 1], rounds[0].facts);
    let (mut starting, mut pending) = (HashSet::new(), HashSet::new());
    for (_, pod) in facts.pods.iter().filter(|(_, pod)| pod.is_live() && !pod.is_ready()) {
        if !pod.is_bound() {
            pending.insert((&pod.namespace, pod.workload()));
        } else if health(facts, pod) == Health::Starting {
            starting.insert((&pod.namespace, pod.workload()));
        }
    }
    for effect in effects.values_mut().filter(|effect| effect.impact == Impact::Down) {
        let pod = &facts.pods[effect.pod];
        let (workload, is_first) =
            ((&pod.namespace, pod.workload()), rounds.len() == 1 && drains.first.contains(&effect.node));
        if starting.contains(&workload) || (pending.contains(&workload) && !is_first) {
            effect.impact = Impact::MayBeDown;
        }
    }
}

/// The pods and the data that do not come back. A drain that refuses a pod loses nothing.
fn losses<'d>(drains: &'d Drains) -> impl Iterator<Item = Effect> + 'd {
    let options = &drains.round.options;
    let loss = |pod: &PodInfo| match () {
        () if pod.owner.is_none() || pod.is_daemon() => options.force.then_some(Impact::Deleted),
        () if pod.is_owned_by("Job") => (pod.status.phase == "Running").then_some(Impact::JobInterrupted),
        () => (pod.has_empty_dir() && options.delete_emptydir_data).then_some(Impact::EmptyDirWiped),
    };
    let evicted = drains.pods().filter(|(_, id)| drains.facts.pods[*id].is_live() && drains.fate(*id) != Fate::Stays);
    evicted
        .filter_map(move |(node, id)| Some(Effect::new(drains.facts, &[id], loss(&drains.facts.pods[id])?, node.index)))
}
