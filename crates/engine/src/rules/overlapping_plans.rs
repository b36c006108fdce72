use crate::causes::cause::Cause;
use crate::report::finding::Finding;
use crate::rollout::base::{Rollout, by_pool};

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let plan = rollout.plan;
    if plan.distribution().is_none() {
        return Vec::new();
    }
    // Three names and a count are all that the message says, so they are all that tells one pool from another.
    let shared = rollout.nodes().filter(|node| rollout.facts.kubernetes_plans(node).len() > 1).map(|node| {
        let (all, own) = (rollout.facts.kubernetes_plans(node.view), (plan.namespace(), plan.name()));
        let others = all.iter().map(|other| (other.namespace(), other.name())).filter(|other| *other != own);
        ((others.take(3).collect::<Vec<_>>(), all.len() - 1), node.view)
    });
    by_pool(shared, |(others, count), pool| {
        let name = |(namespace, name): &(&str, &str)| {
            if *namespace == plan.namespace() { (*name).to_owned() } else { format!("{namespace}/{name}") }
        };
        let cause = Cause::AlsoUpgradedBy { plans: others.iter().map(name).collect(), more: count - others.len() };
        // Leaving out every node that it selects would be no Plan at all.
        let fix =
            (pool.len() < rollout.selection.selected.len()).then(|| crate::fixes::leave_out::leave_out(rollout, pool));
        Finding::new(cause).fix(fix.flatten())
    })
}
