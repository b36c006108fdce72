//! Strimzi's Drain Cleaner is a webhook on evictions. It has the operator restart the pod, whatever the budget allows, once
//! no partition would fall below its minimum of replicas in sync. Without it the budget is an ordinary one. The webhook fails
//! open, so the budget also decides while the Drain Cleaner is down.

use planwatch_cluster::model::Budget;
use planwatch_cluster::{Facts, Key, PodInfo};

use crate::operators::cordon::{Cordon, is_closed, labelled};
use crate::operators::hold::{Hold, Operator, OperatorHold};
use crate::operators::presence::absence;
use crate::webhooks::eviction_webhook;

const NAME: &str = "strimzi.io/name";

pub(super) fn is_member(pod: &PodInfo) -> bool {
    pod.label("strimzi.io/kind") == Some("Kafka")
        && pod.label(NAME).is_some_and(|name| name.ends_with("-kafka") || name.ends_with("-zookeeper"))
}

pub(super) fn owns(facts: &Facts, budget: &Budget, pod: &PodInfo) -> bool {
    is_member(pod)
        && pod.label(NAME).is_some_and(|name| budget.selects(NAME, name))
        && eviction_webhook(facts, pod).is_some_and(|webhook| webhook.name.contains("strimzi"))
}

pub(super) fn hold(cordon: &Cordon, budget: &Budget, pod: &PodInfo) -> Option<(Hold, bool)> {
    cordon.note_unread("Strimzi's budgets", "only Kafka knows whether its partitions are in sync");
    let cluster = Key::new(&pod.namespace, pod.label("strimzi.io/cluster")?);
    if is_closed(cordon.facts, budget) && absence(cordon, &[("app", "strimzi-drain-cleaner")]).is_some() {
        return Some((Hold::Other(Operator::Strimzi, cluster, OperatorHold::NoDrainCleaner), false));
    }
    let members = labelled(cordon.facts, &pod.namespace, NAME, pod.label(NAME)?);
    let is_down = members.iter().any(|other| other.name != pod.name && cordon.is_failing(other));
    is_down.then_some((Hold::Other(Operator::Strimzi, cluster, OperatorHold::MemberDown), false))
}
