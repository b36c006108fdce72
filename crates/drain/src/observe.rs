//! What a running drain is waiting for, from the pods that are still on its node.

use jiff::Timestamp;
use planwatch_cluster::{Facts, Key, NodeView, PodInfo};

use crate::budget::Allowance;
use crate::request::Options;

/// Why a pod is still on the node.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Wait {
    /// The budget allows no disruption at the moment.
    Budget(Key),
    /// It has stopped or is past its grace period, and has these finalizers.
    Finalizers(Vec<String>),
    /// It has until then to stop.
    Terminating(Timestamp),
    /// Nothing that can be seen holds it.
    NotEvicted,
}

/// The pods that the node's drain waits for, the likeliest to hold it up first.
pub fn observe(facts: &Facts, node: &NodeView, options: &Options) -> Vec<(Key, Wait)> {
    let is_closed = |at: &&usize| {
        let budget = facts.budgets[**at];
        let computed = || !Allowance::of(facts, budget).has_one_to_spare();
        budget.status.as_ref().map_or_else(computed, |status| status.disruptions_allowed == 0)
    };
    let terminating = |pod: &PodInfo| {
        let (due, finalizers) = pod.deletion.as_deref()?;
        let has_stopped = pod.is_finished() || facts.has_passed(*due);
        Some(if has_stopped && !finalizers.is_empty() {
            Wait::Finalizers(finalizers.clone())
        } else {
            Wait::Terminating(*due)
        })
    };
    let waits = facts.pods_on(node).filter(|pod| options.removes(pod) && !pod.is_over()).map(|pod| {
        let budget = facts.budgets_over(pod).iter().filter(|_| !options.disable_eviction).find(is_closed);
        let held = budget.map(|at| Wait::Budget(facts.budgets[*at].metadata.key()));
        (pod.key(), terminating(pod).or(held).unwrap_or(Wait::NotEvicted))
    });
    let mut waits: Vec<(Key, Wait)> = waits.collect();
    waits.sort_by(|a, b| (&a.1, &a.0).cmp(&(&b.1, &b.0)));
    waits
}
