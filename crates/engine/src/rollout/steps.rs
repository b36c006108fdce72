//! The rollout node by node, for `preview`.

use std::collections::{BTreeSet, HashMap};

use serde::Serialize;

use super::Rollout;
use super::forecast::order;
use crate::facts::PodId;
use crate::{Finding, Progress, Reason, Severity};

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Preview {
    /// Whether this is SUC's order. That depends on UIDs and a hash, which a Plan has only once it is applied.
    pub in_order: bool,
    /// How many nodes SUC upgrades at once.
    pub concurrency: i64,
    /// One for each node that is not upgraded yet.
    pub steps: Vec<NodeStep>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NodeStep {
    pub node: String,
    pub outcome: StepOutcome,
    /// How many pods its drain evicts, those that earlier drains put there included. `None` without a drain.
    pub evicts: Option<usize>,
    /// The workloads that have no replica meanwhile.
    pub down: Vec<Outage>,
    /// The workloads with pods that fit nowhere until the uncordon.
    pub pending: Vec<String>,
    /// Why it stalls, or may.
    pub cause: Option<Reason>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum StepOutcome {
    Upgrades,
    MayStall,
    Stalls,
    NeverReached,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Outage {
    pub workload: String,
    pub replicas: usize,
}

/// `findings` are the Plan's, root cause first.
pub(crate) fn preview(rollout: &Rollout, findings: &[Finding]) -> Preview {
    let (facts, order) = (rollout.facts, order(rollout));
    let drains: HashMap<usize, _> = rollout.rehearsal().drains.iter().map(|drain| (drain.node, drain)).collect();
    let may_stall =
        |found: &&Finding| found.reason == Reason::DrainBlocked && found.own_severity() == Severity::Warning;
    let mut causes: HashMap<&str, &Finding> = HashMap::new();
    for finding in
        findings.iter().filter(|found| found.blocks() && found.stalls).chain(findings.iter().filter(may_stall))
    {
        let is_held = |name: &&String| rollout.is_held_by(finding, name);
        finding.nodes.iter().filter(is_held).for_each(|node| _ = causes.entry(node).or_insert(finding));
    }
    let halted = findings.iter().any(|found| found.halts && found.blocks());
    let mut free = if halted { 0 } else { usize::try_from(rollout.plan.spec.concurrency).unwrap_or(0) };
    let steps = order.nodes.iter().map(|node| {
        let cause = causes.get(node.name());
        let outcome = match cause {
            _ if free == 0 && (halted || node.progress == Progress::Pending) => StepOutcome::NeverReached,
            Some(cause) if cause.blocks() => StepOutcome::Stalls,
            Some(_) => StepOutcome::MayStall,
            None => StepOutcome::Upgrades,
        };
        // In an unknown order, any node may come before the stall.
        free = free.saturating_sub(usize::from(outcome == StepOutcome::Stalls && order.is_known));
        let (drain, name) = (drains.get(&node.index), |id: PodId| facts.pods[id].workload_name());
        let down = drain
            .iter()
            .flat_map(|drain| &drain.down)
            .map(|(id, replicas)| Outage { workload: name(*id), replicas: *replicas });
        let pending: BTreeSet<String> = drain.iter().flat_map(|drain| &drain.homeless).map(|id| name(*id)).collect();
        NodeStep {
            node: node.name().into(),
            outcome,
            evicts: drain.map(|drain| drain.evicted),
            down: down.collect(),
            pending: pending.into_iter().collect(),
            cause: cause.map(|cause| cause.reason),
            message: cause.map(|cause| cause.detail.clone()).unwrap_or_default(),
        }
    });
    Preview { in_order: order.is_known, concurrency: rollout.plan.spec.concurrency, steps: steps.collect() }
}
