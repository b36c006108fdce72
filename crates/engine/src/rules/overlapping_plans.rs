use crate::distribution::Distribution;
use crate::rollout::{Rollout, by_pool};
use crate::{Finding, Reason, text};

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let plan = rollout.plan;
    if Distribution::of_plan(plan).is_none() {
        return Vec::new();
    }
    // Three names and a count are all that the message says, so they are all that tells one pool from another.
    let shared = rollout.nodes().filter(|node| node.kubernetes_plans.len() > 1).map(|node| {
        let (all, own) = (&node.view.kubernetes_plans, (plan.namespace(), plan.name()));
        let others = all.iter().map(|other| (other.namespace(), other.name())).filter(|other| *other != own);
        ((others.take(3).collect::<Vec<_>>(), all.len() - 1), node.view)
    });
    by_pool(shared, |(others, count), pool| {
        let name = |(namespace, name): &(&str, &str)| {
            if *namespace == plan.namespace() { (*name).to_owned() } else { format!("{namespace}/{name}") }
        };
        let more = if count > others.len() { format!(" and {} more", count - others.len()) } else { String::new() };
        let others = text::list(others.iter().map(name)) + &more;
        let detail = format!("Plan {others} also upgrades Kubernetes on the node.");
        // Leaving out every node that it selects would be no Plan at all.
        let fix =
            (pool.len() < rollout.selection.selected.len()).then(|| crate::fixes::leave_out::leave_out(rollout, pool));
        Finding::new(Reason::OverlappingPlans, detail).fix(fix.flatten())
    })
}
