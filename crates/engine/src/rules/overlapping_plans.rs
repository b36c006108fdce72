use crate::causes::cause::Cause;
use crate::model::Plan;
use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;
use crate::rollout::base::{Rollout, by_pool};

pub(super) fn check<'a>(rollout: &Rollout<'a>) -> Vec<Finding> {
    let plan = rollout.plan;
    if plan.distribution().is_none() {
        return Vec::new();
    }
    // Three names and a count are all that the message says, so they are all that tells one pool from another.
    let shared = rollout.nodes().filter(|node| rollout.facts.kubernetes_plans(node).len() > 1).flat_map(|node| {
        let (all, own) = (rollout.facts.kubernetes_plans(node.view), (plan.namespace(), plan.name()));
        let others = all.iter().filter(|other| (other.namespace(), other.name()) != own);
        let (ranchers, others): (Vec<&Plan>, Vec<&Plan>) = others.partition(|other| other.is_managed_by_rancher());
        let names = |plans: Vec<&'a Plan>| {
            (plans.iter().take(3).map(|other| (other.namespace(), other.name())).collect::<Vec<_>>(), plans.len())
        };
        [(false, names(others)), (true, names(ranchers))].map(|group| (group, node.view))
    });
    by_pool(shared.filter(|((_, (_, count)), _)| *count > 0), |(is_ranchers, (others, count)), pool| {
        let name = |(namespace, name): &(&str, &str)| {
            if *namespace == plan.namespace() { (*name).to_owned() } else { format!("{namespace}/{name}") }
        };
        let (plans, more) = (others.iter().map(name).collect(), count - others.len());
        let cause = if is_ranchers {
            Cause::AlsoUpgradedByRancher { plans, more }
        } else {
            Cause::AlsoUpgradedBy { plans, more }
        };
        let choose = (is_ranchers != plan.is_managed_by_rancher()).then(|| Fix::advice(Purpose::ChooseOneManager));
        // Leaving out every node that it selects would be no Plan at all.
        let fix =
            (pool.len() < rollout.selection.selected.len()).then(|| crate::fixes::leave_out::leave_out(rollout, pool));
        Finding::new(cause).fix(fix.flatten()).fix(choose)
    })
}
