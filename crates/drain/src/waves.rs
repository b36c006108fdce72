//! How long a drain waits for replacements, where a budget lets a node's pods go only a few at a time.

use std::collections::BTreeMap;

use planwatch_cluster::{Facts, NodeView, PodId};

use crate::budget::Allowance;
use crate::request::Options;

/// The pods of one budget on one node.
pub struct Waves {
    /// One of them.
    pub pod: PodId,
    pub pods: usize,
    /// Until the last is evicted, if each replacement takes as long to become ready as these pods did.
    pub seconds: i64,
}

/// The budgets that keep the node's drain waiting for at least `limit` seconds.
pub fn slow_waves(facts: &Facts, node: &NodeView, options: &Options, limit: i64) -> Vec<Waves> {
    let mut guarded: BTreeMap<usize, Vec<PodId>> = BTreeMap::new();
    for (id, pod) in node.pods.iter().map(|id| (*id, &facts.pods[*id])).filter(|_| !options.disable_eviction) {
        if let [budget] = facts.budgets_over(pod)
            && pod.is_live()
            && pod.is_ready()
            && options.removes(pod)
        {
            guarded.entry(*budget).or_default().push(id);
        }
    }
    let waves = |(budget, pods): (usize, Vec<PodId>)| {
        let start = i64::from(facts.pods.seconds_to_start(&pods)?);
        let seconds = |at_once: usize| i64::try_from((pods.len() - 1).checked_div(at_once)?).ok()?.checked_mul(start);
        // Computing a budget takes a search for its pods, so it is done only if one pod at a time would be too slow.
        seconds(1).filter(|seconds| *seconds >= limit)?;
        let seconds = seconds(Allowance::of(facts, facts.budgets[budget]).slack())?;
        (seconds >= limit).then_some(Waves { pod: pods[0], pods: pods.len(), seconds })
    };
    guarded.into_iter().filter_map(waves).collect()
}
