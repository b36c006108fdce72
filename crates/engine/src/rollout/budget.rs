//! A disruption budget's arithmetic, as the disruption controller does it.

use std::collections::BTreeMap;

use crate::facts::{Facts, PodId};
use crate::model::{Budget, Pod, Scalar};
use crate::{Key, Kind, Scope};

pub(crate) struct Allowance {
    pub healthy: i64,
    /// How many of its pods must stay healthy.
    pub desired: i64,
}

impl Allowance {
    pub fn of(facts: &Facts, budget: &Budget) -> Option<Self> {
        let (spec, status) = (&budget.spec, budget.status.as_ref());
        let pods = facts.pods.matching(Some(&budget.metadata.namespace), spec.selector.as_ref()?);
        let is_healthy = |pod: &Pod| pod.is_live() && pod.is_ready();
        let healthy = count(pods.iter().filter(|id| is_healthy(facts.pods[**id].pod)));
        let desired = match (&spec.max_unavailable, &spec.min_available, status) {
            (.., Some(status)) => {
                let healthy = status.desired_healthy + status.disruptions_allowed;
                let healthy =
                    if status.disruptions_allowed > 0 { healthy } else { status.current_healthy.min(healthy) };
                return Some(Self { healthy, desired: status.desired_healthy });
            }
            (Some(most), ..) => {
                let expected = scale(facts, &pods);
                (expected - share(most, expected)?).max(0)
            }
            (None, Some(least), _) => share(least, scale(facts, &pods))?,
            (None, None, None) => return None,
        };
        Some(Self { healthy, desired })
    }

    /// Whether the Eviction API refuses to let the pod go.
    pub fn refuses(&self, budget: &Budget, pod: &Pod) -> bool {
        let spare = budget.spec.unhealthy_pod_eviction_policy == "AlwaysAllow"
            || (self.desired > 0 && self.healthy >= self.desired);
        self.healthy <= self.desired && (pod.is_ready() || !spare)
    }
}

fn count<T>(items: impl Iterator<Item = T>) -> i64 {
    items.map(|_| 1).sum()
}

/// A number of pods, or a percentage of `total` rounded up.
fn share(value: &Scalar, total: i64) -> Option<i64> {
    match value {
        Scalar::Number(_) => i64::try_from(value.milli()? / 1000).ok(),
        Scalar::Text(text) => {
            Some(text.strip_suffix('%')?.parse::<i64>().ok()?.checked_mul(total)?.checked_add(99)? / 100)
        }
    }
}

/// The replicas that the pods' workloads ask for. A workload that is not known is taken to have all of its pods.
fn scale(facts: &Facts, pods: &[PodId]) -> i64 {
    let mut workloads: BTreeMap<(&str, &str), (&Pod, i64)> = BTreeMap::new();
    for pod in pods.iter().map(|id| facts.pods[*id].pod).filter(|pod| pod.is_live()) {
        workloads.entry(pod.workload()).or_insert((pod, 0)).1 += 1;
    }
    let replicas = workloads.into_iter().map(|((kind, name), (pod, live))| {
        let key = Key::new(&pod.metadata.namespace, name);
        let (kind, workload) = match kind {
            "Deployment" => (Kind::Deployment, facts.get(|layer| &layer.deployments, &key)),
            "StatefulSet" => (Kind::StatefulSet, facts.get(|layer| &layer.stateful_sets, &key)),
            _ => return live,
        };
        _ = facts.all(kind, Scope::Namespace(key.namespace));
        workload.and_then(|workload| workload.spec.replicas).unwrap_or(live)
    });
    replicas.sum()
}
