use crate::causes::drain::{Obstacle, finding, obstacle};
use crate::rollout::{Rollout, by_pool};
use crate::{Finding, Kind, Scope, Severity};

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let facts = rollout.facts;
    let Some(drain) = rollout.plan.spec.drain.as_ref().filter(|_| rollout.has_work()) else { return Vec::new() };
    rollout.ask(facts.occupancy());
    rollout.ask(facts.all(Kind::PodDisruptionBudget, Scope::Cluster));
    let faults = rollout.remaining().flat_map(|node| {
        let mut obstacles: Vec<Obstacle> = facts.pods_on(&node).filter_map(|pod| obstacle(facts, drain, pod)).collect();
        obstacles.sort();
        obstacles.dedup();
        obstacles.into_iter().map(move |obstacle| (obstacle, node.view))
    });
    by_pool(faults, |found, pool| finding(facts, drain, &found, pool).severity(Severity::Warning))
}
