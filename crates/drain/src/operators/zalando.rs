//! Zalando's Postgres operator keeps a budget that never lets the primary go. When the primary's node is cordoned it
//! switches over to a replica, and moves the pod of a database that has none (`MigrateMasterPod` in its source).

use planwatch_cluster::model::Budget;
use planwatch_cluster::{Facts, Key, PodInfo};

use crate::operators::cordon::{Cordon, labelled};
use crate::operators::hold::{Hold, Operator, OperatorHold};

const CLUSTER: &str = "cluster-name";
const ROLE: &str = "spilo-role";

pub(super) fn is_member(pod: &PodInfo) -> bool {
    pod.label("application") == Some("spilo") && pod.label(CLUSTER).is_some()
}

pub(super) fn owns(_: &Facts, budget: &Budget, pod: &PodInfo) -> bool {
    is_member(pod) && (budget.selects(ROLE, "master") || budget.selects(ROLE, "primary"))
}

pub(super) fn hold(cordon: &Cordon, _: &Budget, pod: &PodInfo) -> Option<(Hold, bool)> {
    let database = Key::new(&pod.namespace, pod.label(CLUSTER)?);
    let mut replicas = labelled(cordon.facts, &database.namespace, CLUSTER, &database.name);
    replicas.retain(|other| is_member(other) && other.name != pod.name);
    let is_stuck = !replicas.is_empty() && replicas.iter().all(|own| cordon.is_failing(own) || cordon.is_stranded(own));
    is_stuck.then_some((Hold::Other(Operator::Zalando, database, OperatorHold::NoReplicaToPromote), false))
}
