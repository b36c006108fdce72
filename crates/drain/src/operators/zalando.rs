//! Zalando's Postgres operator keeps a budget that never lets the primary go. When the primary's node is cordoned it
//! picks a running replica, moves that off any cordoned node, and switches over. With no replica it deletes the primary's
//! pod (`MigrateMasterPod` in its source). It tries once for each cordon.

use planwatch_cluster::model::Budget;
use planwatch_cluster::{Facts, Key, PodInfo};

use crate::operators::cordon::{Cordon, is_closed, labelled};
use crate::operators::hold::{Hold, Operator, OperatorHold};

const CLUSTER: &str = "cluster-name";
const ROLE: &str = "spilo-role";

pub(super) fn is_member(pod: &PodInfo) -> bool {
    pod.label("application") == Some("spilo") && pod.label(CLUSTER).is_some()
}

/// With `enable_pod_disruption_budget` off, the budget remains and allows everything.
pub(super) fn owns(facts: &Facts, budget: &Budget, pod: &PodInfo) -> bool {
    is_member(pod) && (budget.selects(ROLE, "master") || budget.selects(ROLE, "primary")) && is_closed(facts, budget)
}

fn replicas<'a>(facts: &'a Facts<'a>, primary: &PodInfo) -> Vec<&'a PodInfo> {
    let mut members = labelled(facts, &primary.namespace, CLUSTER, primary.label(CLUSTER).unwrap_or_default());
    members.retain(|other| is_member(other) && other.name != primary.name);
    members
}

pub(super) fn is_only_instance(facts: &Facts, pod: &PodInfo) -> bool {
    is_member(pod) && replicas(facts, pod).is_empty()
}

pub(super) fn hold(cordon: &Cordon, _: &Budget, pod: &PodInfo) -> Option<(Hold, bool)> {
    let (database, replicas) = (Key::new(&pod.namespace, pod.label(CLUSTER)?), replicas(cordon.facts, pod));
    let is_unfit = |own: &&PodInfo| {
        let is_on_a_closed_node = cordon.facts.node(&own.node_name).is_some_and(|node| !cordon.is_open(node));
        cordon.is_failing(own)
            || cordon.is_stranded(own)
            || (is_on_a_closed_node && !cordon.is_here(own) && !cordon.can_move(own))
    };
    let why = if cordon.node.metadata.label("master") == Some("true") {
        OperatorHold::NodeIgnored
    } else if !replicas.is_empty() && replicas.iter().all(is_unfit) {
        OperatorHold::NoReplicaToPromote
    } else {
        let why = "the operator tries a switchover once, at the cordon. Whether a replica is streaming then is not known, \
            and node_readiness_label and maintenanceWindows are not read";
        cordon.note_unread("Zalando's budgets", why);
        return None;
    };
    Some((Hold::Other(Operator::Zalando, database, why), false))
}
