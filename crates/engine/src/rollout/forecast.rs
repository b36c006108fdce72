//! Where a rollout will stop. SUC takes nodes in a fixed order, and a blocked node keeps its slot for good.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::Progress;
use crate::model::Plan;
use crate::rollout::{Rollout, Selected};

/// What will become of the nodes that are not upgraded yet. A field is `None` when it depends on an unknown order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Forecast {
    pub will_upgrade: Option<usize>,
    pub stalls_on: Option<Vec<String>>,
    pub never_reached: Option<usize>,
    /// With `worst`, the bounds, when the UIDs or the hash that fix SUC's order are missing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub best: Option<Outcome>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worst: Option<Outcome>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    pub will_upgrade: usize,
    pub never_reached: usize,
}

type Queue<'a> = Vec<(Selected<'a>, bool)>;

/// `blocked` has one entry for each selected node.
pub(crate) fn forecast(rollout: &Rollout, blocked: &[bool], halted: bool) -> Forecast {
    let mut queue: Queue =
        rollout.nodes().zip(blocked.iter().copied()).filter(|(node, _)| !node.is_upgraded()).collect();
    if halted {
        return exact((Outcome { will_upgrade: 0, never_reached: queue.len() }, Vec::new()));
    }
    let plan = rollout.plan;
    let slots = usize::try_from(plan.spec.concurrency).unwrap_or(0);
    let waiting = |node: &Selected| node.progress == Progress::Pending;
    let blockers = queue.iter().filter(|(_, blocked)| *blocked).count();

    if let Some(hash) = ordering_hash(rollout) {
        // With a slot to spare for good, the order makes no difference.
        if blockers >= slots {
            queue.sort_by_cached_key(|(node, _)| (waiting(node), rank(node, plan, hash)));
        }
        return exact(run(&queue, slots));
    }

    queue.sort_by_key(|(node, blocked)| (waiting(node), *blocked));
    let (best, stalls_on) = run(&queue, slots);
    queue.sort_by_key(|(node, blocked)| (waiting(node), !*blocked));
    let (worst, _) = run(&queue, slots);
    let held = queue.iter().filter(|(node, blocked)| *blocked && !waiting(node)).count();
    Forecast {
        will_upgrade: (best.will_upgrade == worst.will_upgrade).then_some(best.will_upgrade),
        stalls_on: (blockers <= slots || held >= slots).then_some(stalls_on),
        never_reached: (best.never_reached == worst.never_reached).then_some(best.never_reached),
        best: Some(best),
        worst: Some(worst),
    }
}

/// The nodes that are left, as SUC takes them.
pub(crate) struct Order<'a> {
    pub nodes: Vec<Selected<'a>>,
    /// Otherwise those that do not hold a slot yet are by name.
    pub is_known: bool,
}

pub(crate) fn order<'a>(rollout: &Rollout<'a>) -> Order<'a> {
    let (plan, mut nodes): (_, Vec<Selected>) = (rollout.plan, rollout.remaining().collect());
    let hash = ordering_hash(rollout);
    nodes.sort_by_cached_key(|node| (node.progress == Progress::Pending, hash.map(|hash| rank(node, plan, hash))));
    Order { is_known: hash.is_some() || nodes.len() < 2, nodes }
}

/// The Plan's hash, if the UIDs that fix SUC's order with it are known too.
fn ordering_hash<'a>(rollout: &Rollout<'a>) -> Option<&'a str> {
    let has_uids = !rollout.plan.metadata.uid.is_empty() && rollout.remaining().all(|node| !node.uid.is_empty());
    rollout.plan.hash().filter(|_| has_uids)
}

/// SUC's order. Eight bytes of the digest are enough to sort by.
fn rank(node: &Selected, plan: &Plan, hash: &str) -> u64 {
    let digest = Sha256::new().chain_update(node.uid).chain_update(&plan.metadata.uid).chain_update(hash).finalize();
    digest.first_chunk().map_or(0, |start| u64::from_be_bytes(*start))
}

fn exact((outcome, stalls_on): (Outcome, Vec<String>)) -> Forecast {
    let Outcome { will_upgrade, never_reached } = outcome;
    Forecast {
        will_upgrade: Some(will_upgrade),
        stalls_on: Some(stalls_on),
        never_reached: Some(never_reached),
        best: None,
        worst: None,
    }
}

fn run(queue: &Queue, slots: usize) -> (Outcome, Vec<String>) {
    let mut outcome = Outcome { will_upgrade: 0, never_reached: 0 };
    let mut stalls_on = Vec::new();
    for (node, blocked) in queue {
        if stalls_on.len() >= slots && node.progress == Progress::Pending {
            outcome.never_reached += 1;
        } else if *blocked {
            stalls_on.push(node.name().to_owned());
        } else {
            outcome.will_upgrade += 1;
        }
    }
    stalls_on.sort_unstable();
    (outcome, stalls_on)
}
