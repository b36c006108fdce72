//! Nodes in their order, each with what becomes of it.

use std::collections::{BTreeSet, HashMap};

use planwatch_cluster::{Facts, NodeView, PodId};
use planwatch_drain::{Effect, NodeDrain, Rehearsal};
use planwatch_suc::model::Reboot;

use crate::drains::costs::Costs;
use crate::report::catalogue::{Severity, Trait};
use crate::report::finding::Finding;
use crate::report::preview::{NodeStep, StepOutcome};

/// A node in a queue for slots.
pub(crate) struct Queued<'q> {
    pub node: &'q NodeView<'q>,
    pub holds_a_slot: bool,
    /// The finding that stalls it, or may.
    pub cause: Option<&'q Finding>,
}

/// What becomes of each node, given whether it holds a slot and whether it stalls. A stalled node keeps its slot.
pub(crate) fn outcomes(
    queue: impl Iterator<Item = (bool, bool)>,
    mut free: usize,
) -> impl Iterator<Item = StepOutcome> {
    queue.map(move |(holds_a_slot, stalls)| match (free, stalls) {
        (0, _) if !holds_a_slot => StepOutcome::NeverReached,
        (_, false) => StepOutcome::Upgrades,
        (_, true) => {
            free = free.saturating_sub(1);
            StepOutcome::Stalls
        }
    })
}

/// For each node, the first of the findings that stalls it, or else may.
pub(crate) fn causes(findings: &[Finding], is_held: impl Fn(&Finding, &str) -> bool) -> HashMap<&str, &Finding> {
    let may_stall = |found: &&Finding| found.reason.has(Trait::MayStall) && found.own_severity() == Severity::Warning;
    let mut causes = HashMap::new();
    for finding in
        findings.iter().filter(|found| found.blocks() && found.stalls).chain(findings.iter().filter(may_stall))
    {
        for node in finding.nodes.iter().filter(|node| is_held(finding, node)) {
            causes.entry(node.as_str()).or_insert(finding);
        }
    }
    causes
}

/// `reboots` has the effects of upgrades that reboot a node without draining it, or may. `node_seconds` is how long a
/// node's turn takes.
pub(crate) fn steps(
    facts: &Facts,
    queue: &[Queued],
    slots: usize,
    rehearsal: Option<&Rehearsal>,
    reboots: Option<&(Reboot, Vec<Effect>)>,
    node_seconds: Option<i64>,
) -> Vec<NodeStep> {
    let drains: HashMap<usize, &NodeDrain> =
        rehearsal.iter().flat_map(|played| &played.drains).map(|drain| (drain.node, drain)).collect();
    let costs = Costs::new(facts, rehearsal, reboots.map_or(&[], |(_, effects)| effects));
    let workload = |id: PodId| facts.pods[id].workload_key().to_string();
    let outcomes =
        outcomes(queue.iter().map(|queued| (queued.holds_a_slot, queued.cause.is_some_and(Finding::blocks))), slots);
    let step = |(Queued { node, cause, .. }, outcome): (&Queued, StepOutcome)| {
        let drain = drains.get(&node.index);
        let pending: BTreeSet<String> =
            drain.iter().flat_map(|drain| &drain.unschedulable).map(|id| workload(*id)).collect();
        let mut step = NodeStep {
            node: node.name().into(),
            outcome: if outcome == StepOutcome::Upgrades && cause.is_some() { StepOutcome::MayStall } else { outcome },
            evicts: drain.map(|drain| drain.evicted),
            down: Vec::new(),
            may_be_down: Vec::new(),
            degraded: Vec::new(),
            lost: Vec::new(),
            reboot: reboots.map(|(reboot, _)| *reboot),
            pending: Vec::from_iter(pending),
            terminating: drain
                .iter()
                .flat_map(|drain| &drain.terminating)
                .map(|id| facts.pods[*id].key().to_string())
                .collect(),
            cause: cause.map(|finding| finding.reason),
            message: cause.map(|finding| finding.detail.clone()).unwrap_or_default(),
        };
        costs.add_to(&mut step, node.index, node_seconds.filter(|_| outcome != StepOutcome::Stalls));
        step
    };
    queue.iter().zip(outcomes).map(step).collect()
}
