use crate::distribution::Distribution;
use crate::rollout::subject::{Subject, by_pool};
use crate::{Finding, Reason, text};

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    let plan = subject.plan;
    if Distribution::of_plan(plan).is_none() {
        return Vec::new();
    }
    let shared = subject.nodes().filter(|node| node.kubernetes_plans.len() > 1).map(|node| {
        let others = node.view.kubernetes_plans.iter().map(|other| (other.namespace(), other.name()));
        (others.filter(|other| *other != (plan.namespace(), plan.name())).collect::<Vec<_>>(), node.view)
    });
    by_pool(shared, |others, pool| {
        let name = |(namespace, name): &(&str, &str)| {
            if *namespace == plan.namespace() { (*name).to_owned() } else { format!("{namespace}/{name}") }
        };
        let others = text::some(&others.iter().map(name).collect::<Vec<_>>(), 3);
        let detail = format!("Plan {others} also upgrades Kubernetes on the node.");
        // Leaving out every node that it selects would be no Plan at all.
        let fix = (pool.len() < subject.selection.selected.len()).then(|| super::leave_out::leave_out(subject, pool));
        Finding::new(Reason::OverlappingPlans, detail).fix(fix.flatten())
    })
}
