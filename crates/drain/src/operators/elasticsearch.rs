//! ECK's budget allows one disruption while Elasticsearch is green, and is then an ordinary budget. Otherwise ECK raises
//! its `minAvailable` to the number of pods, which it also does for a cluster with one master or one data node.

use jiff::SignedDuration;
use planwatch_cluster::model::{Budget, Scalar};
use planwatch_cluster::{Facts, Key, PodInfo};

use crate::budget::selected;
use crate::operators::cordon::Cordon;
use crate::operators::hold::{Hold, Operator, OperatorHold};

const CLUSTER: &str = "elasticsearch.k8s.elastic.co/cluster-name";
/// How long shards are given to recover after a pod has been replaced.
const RECOVERY: SignedDuration = SignedDuration::from_mins(10);

pub(super) fn is_member(pod: &PodInfo) -> bool {
    pod.label(CLUSTER).is_some()
}

pub(super) fn owns(facts: &Facts, budget: &Budget, pod: &PodInfo) -> bool {
    let least = budget.spec.min_available.as_ref().and_then(Scalar::milli);
    let least = least.and_then(|milli| usize::try_from(milli / 1000).ok());
    is_member(pod)
        && budget.metadata.owner().is_some_and(|owner| owner.kind == "Elasticsearch")
        && least.is_some_and(|least| least >= selected(facts, budget).len())
}

pub(super) fn hold(cordon: &Cordon, budget: &Budget, pod: &PodInfo) -> Option<(Hold, bool)> {
    let facts = cordon.facts;
    let members: Vec<&PodInfo> = selected(facts, budget).into_iter().map(|id| &*facts.pods[id]).collect();
    let is_recovering = |own: &&PodInfo| {
        let is_new = own.created().is_some_and(|created| !facts.is_older(created, RECOVERY));
        !cordon.is_failing(own) && (is_new || !own.is_ready())
    };
    if cordon.is_under_way() && members.iter().any(is_recovering) {
        return None;
    }
    let why = if members.len() == 1 { OperatorHold::SingleMember } else { OperatorHold::NotGreen };
    Some((Hold::Other(Operator::Eck, Key::new(&pod.namespace, pod.label(CLUSTER)?), why), false))
}
