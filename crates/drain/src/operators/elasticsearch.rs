//! ECK's budget allows one disruption while Elasticsearch is green, and is then an ordinary budget. Otherwise ECK raises
//! its `minAvailable` to the number of pods, which it also does for a cluster with one master, data or ingest node
//! (`allowedDisruptionsForSinglePDB` in its source).
//!
//! With an Enterprise licence there is a budget for each group of roles instead. Its `maxUnavailable` is 0 while the
//! health is too low for that role, and otherwise 1 (`allowedDisruptionsForRole`).

use jiff::SignedDuration;
use planwatch_cluster::model::Budget;
use planwatch_cluster::{Facts, Key, PodInfo};

use crate::operators::cordon::{Cordon, is_closed, labelled};
use crate::operators::hold::{Hold, Operator, OperatorHold};

const CLUSTER: &str = "elasticsearch.k8s.elastic.co/cluster-name";
/// The roles that ECK counts, each with the ends of its pods' labels.
const ROLES: [&[&str]; 3] = [&["master"], &["data", "data_hot", "data_warm", "data_cold", "data_content"], &["ingest"]];
/// How long shards are given to recover after a pod has been replaced.
const RECOVERY: SignedDuration = SignedDuration::from_mins(10);

pub(super) fn is_member(pod: &PodInfo) -> bool {
    pod.label(CLUSTER).is_some()
}

pub(super) fn owns(facts: &Facts, budget: &Budget, pod: &PodInfo) -> bool {
    is_member(pod)
        && budget.metadata.owner().is_some_and(|owner| owner.kind == "Elasticsearch")
        && is_closed(facts, budget)
}

pub(super) fn hold(cordon: &Cordon, budget: &Budget, pod: &PodInfo) -> Option<(Hold, bool)> {
    let (facts, cluster) = (cordon.facts, Key::new(&pod.namespace, pod.label(CLUSTER)?));
    // The health is that of the whole cluster, whichever pods the budget selects.
    let members = labelled(facts, &cluster.namespace, CLUSTER, &cluster.name);
    let is_recovering = |own: &&PodInfo| {
        let is_new = own.created().is_some_and(|created| !facts.is_older(created, RECOVERY));
        !cordon.is_failing(own) && (is_new || !own.is_ready())
    };
    if cordon.is_under_way() && members.iter().any(is_recovering) {
        return None;
    }
    let has =
        |pod: &PodInfo, role: &&str| pod.label(&format!("elasticsearch.k8s.elastic.co/node-{role}")) == Some("true");
    let has_one = |roles: &&[&str]| members.iter().filter(|pod| roles.iter().any(|role| has(pod, role))).count() == 1;
    let is_single = budget.spec.min_available.is_some() && (members.len() == 1 || ROLES.iter().any(has_one));
    let why = if is_single { OperatorHold::SingleMember } else { OperatorHold::NotGreen };
    Some((Hold::Other(Operator::Eck, cluster, why), false))
}
