//! The order in which SUC takes nodes.

use sha2::{Digest, Sha256};

use crate::model::Plan;
use crate::selection::{Progress, Selected};
use crate::state::PlanState;

/// The nodes that are left, as SUC takes them.
pub struct Order<'a> {
    pub nodes: Vec<Selected<'a>>,
    /// Otherwise those that do not hold a slot yet are by name.
    pub is_known: bool,
}

pub fn order<'a>(state: &PlanState<'a>) -> Order<'a> {
    let (plan, mut nodes): (_, Vec<Selected>) = (state.plan, state.remaining().collect());
    let hash = ordering_hash(state);
    nodes.sort_by_cached_key(|node| (node.progress == Progress::Pending, hash.map(|hash| rank(node, plan, hash))));
    Order { is_known: hash.is_some() || nodes.len() < 2, nodes }
}

/// The Plan's hash, if the UIDs that fix SUC's order with it are known too.
fn ordering_hash<'a>(state: &PlanState<'a>) -> Option<&'a str> {
    let has_uids = !state.plan.metadata.uid.is_empty() && state.remaining().all(|node| !node.uid.is_empty());
    state.plan.hash().filter(|_| has_uids)
}

/// SUC's order. Eight bytes of the digest are enough to sort by.
fn rank(node: &Selected, plan: &Plan, hash: &str) -> u64 {
    let digest = Sha256::new().chain_update(node.uid).chain_update(&plan.metadata.uid).chain_update(hash).finalize();
    digest.first_chunk().map_or(0, |start| u64::from_be_bytes(*start))
}

impl PlanState<'_> {
    pub fn has_known_order(&self) -> bool {
        ordering_hash(self).is_some()
    }
}
