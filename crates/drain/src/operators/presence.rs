//! An operator releases a budget only while it runs.

use planwatch_cluster::{Kind, PodInfo, Scope};

use crate::operators::cordon::{Cordon, with_label};
use crate::operators::hold::OperatorHold;

/// Why the operator whose pods have one of these labels cannot act during the drain.
///
/// One of which there is no trace may have other labels, or run outside the cluster, and is taken to be there.
pub(super) fn absence(cordon: &Cordon, labels: &[(&str, &str)]) -> Option<OperatorHold> {
    let facts = cordon.facts;
    let pods = labels.iter().flat_map(|(key, value)| with_label(facts, None, key, value));
    let pods: Vec<&PodInfo> = pods.filter(|pod| !pod.is_finished()).collect();
    if pods.is_empty() {
        if labels.is_empty() || !facts.knows_every_pod() {
            return None;
        }
        // Any Deployment that is known will do, so a list that fails is no gap.
        _ = facts.all(Kind::Deployment, Scope::Cluster);
        let mut templates = facts.each(|layer| &layer.deployments).map(|own| &own.spec.template.metadata);
        let is_installed = templates.any(|own| labels.iter().any(|(key, value)| own.label(key) == Some(*value)));
        return is_installed.then_some(OperatorHold::NotRunning);
    }
    let working: Vec<&PodInfo> = pods.into_iter().filter(|pod| !cordon.is_failing(pod)).collect();
    if working.is_empty() {
        return Some(OperatorHold::NotRunning);
    }
    working.iter().all(|pod| cordon.is_stranded(pod)).then_some(OperatorHold::Evicted)
}
