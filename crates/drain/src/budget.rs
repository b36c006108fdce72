//! A PodDisruptionBudget's arithmetic, as the disruption controller does it.

use std::collections::BTreeMap;

use planwatch_cluster::model::{Budget, Scalar, Workload};
use planwatch_cluster::{Facts, Key, Kind, PodId, PodInfo, Scope};

use crate::health::{Health, health};

#[derive(Clone, Copy, Default)]
pub(crate) struct Allowance {
    /// How many pods there should be.
    pub expected: i64,
    /// How many of them must stay healthy.
    pub desired: i64,
    /// Those that are ready or starting. A pod without a node is neither, until it gets one.
    pub healthy: i64,
    /// Those that have a node and are failing, or are missing.
    pub failing: i64,
    /// The selected pods whose owners have no scale. While there is one, the budget allows no disruption.
    pub without_scale: i64,
}

/// Every pod that the budget selects, those that have finished included.
pub(crate) fn selected(facts: &Facts, budget: &Budget) -> Vec<PodId> {
    let matching = |selector| facts.pods.matching(Some(&budget.metadata.namespace), selector);
    budget.spec.selector.as_ref().map(matching).unwrap_or_default()
}

/// Whether the disruption controller needs the scale of the pods' owners. An integer `minAvailable` does not.
pub(crate) fn needs_scale(budget: &Budget) -> bool {
    budget.spec.max_unavailable.is_some() || matches!(budget.spec.min_available, Some(Scalar::Text(_)))
}

/// Whether this pod keeps the disruption controller from computing the budget.
pub(crate) fn lacks_scale(budget: &Budget, pod: &PodInfo) -> bool {
    let has_none = |kind: &str| match kind {
        "ReplicaSet" | "StatefulSet" | "ReplicationController" => false,
        "Job" | "DaemonSet" | "Node" => true,
        // Whether a custom resource has a scale shows only in the budget's status.
        _ => budget.has_failed_to_sync(),
    };
    needs_scale(budget) && !pod.is_deleting() && pod.owner.as_ref().is_some_and(|owner| has_none(&owner.kind))
}

impl Allowance {
    pub fn of(facts: &Facts, budget: &Budget) -> Self {
        let spec = &budget.spec;
        let mut pods: Vec<&PodInfo> = selected(facts, budget).into_iter().map(|id| &*facts.pods[id]).collect();
        let without_scale = count(pods.iter().filter(|pod| lacks_scale(budget, pod)));
        let without_scale = without_scale.max(budget.has_failed_to_sync().into());
        // A StatefulSet creates its next pod only once the last has gone.
        pods.retain(|pod| pod.is_live() || (pod.is_owned_by("StatefulSet") && pod.is_deleting()));
        let is_failing = |pod: &&&PodInfo| pod.is_live() && pod.is_bound() && health(facts, pod) == Health::Unready;
        let (present, failing) = (count(pods.iter()), count(pods.iter().filter(is_failing)));
        let mut healthy = count(pods.iter().filter(|pod| pod.is_bound())) - failing;
        let status = budget.current_status();
        let unseen =
            status.filter(|_| !facts.knows_every_pod()).map_or(0, |own| (own.current_healthy - healthy).max(0));

        let by_scale = needs_scale(budget);
        // A StatefulSet may create no further pod until this one is ready.
        let holds_back = pods.iter().any(|pod| pod.is_owned_by("StatefulSet") && !pod.is_ready());
        let (scale, added) = scale(facts, &pods, if by_scale { status.is_none() } else { holds_back });
        healthy = (healthy + unseen + added).max(0);
        let counted = status.and_then(|status| status.expected_pods).filter(|_| added == 0);
        // A pod without a controller counts as healthy, but adds to no scale.
        let bare = count(pods.iter().filter(|pod| pod.owner.is_none()));
        let wanted = if by_scale { counted.unwrap_or(scale) } else { scale * i64::from(holds_back) };
        let missing = (wanted + bare - present - unseen - added).max(0);
        let expected = if by_scale { wanted } else { present + unseen + added + missing };
        let desired = match (&spec.max_unavailable, &spec.min_available, status) {
            (Some(most), ..) => (expected - share(most, expected)).max(0),
            (None, Some(least), _) => share(least, expected),
            // A snapshot in format 1 has only the status.
            (None, None, Some(status)) if status.desired_healthy > 0 => status.desired_healthy,
            (None, None, Some(status)) => healthy - status.disruptions_allowed,
            (None, None, None) => 0,
        };
        // The surge of a rolling update goes away again.
        let healthy = if by_scale { healthy.min(expected + bare) } else { healthy };
        Self { expected, desired, healthy, failing: failing + missing, without_scale }
    }

    pub fn has_one_to_spare(&self) -> bool {
        self.without_scale == 0 && self.expected > 0 && self.healthy > self.desired
    }

    /// How many of its ready pods the budget lets go at once.
    pub fn slack(&self) -> usize {
        usize::try_from(self.healthy - self.desired).ok().filter(|_| self.expected > 0).unwrap_or(0)
    }
}

fn count<T>(items: impl Iterator<Item = T>) -> i64 {
    items.map(|_| 1).sum()
}

/// A number of pods, or a percentage of `total` rounded up.
fn share(value: &Scalar, total: i64) -> i64 {
    let share = match value {
        Scalar::Number(_) => value.milli().and_then(|milli| i64::try_from(milli / 1000).ok()),
        Scalar::Text(text) => text
            .strip_suffix('%')
            .and_then(|percent| percent.parse::<u8>().ok())
            .map(|percent| (i64::from(percent).saturating_mul(total) + 99) / 100),
    };
    share.unwrap_or(0)
}

/// The Deployment or StatefulSet of a pod, if it is known. With `fetch` the namespace's are asked for.
pub(crate) fn workload_of<'a>(facts: &Facts<'a>, pod: &PodInfo, fetch: bool) -> Option<(Kind, &'a Workload)> {
    let (kind, name) = pod.workload();
    let key = Key::new(&pod.namespace, name);
    let (kind, found) = match kind {
        "Deployment" => (Kind::Deployment, facts.get(|layer| &layer.deployments, &key)),
        "StatefulSet" => (Kind::StatefulSet, facts.get(|layer| &layer.stateful_sets, &key)),
        _ => return None,
    };
    if fetch {
        _ = facts.all(kind, Scope::Namespace(key.namespace));
    }
    Some((kind, found?))
}

/// The replicas that the pods' workloads ask for, and how many pods a file adds to them.
fn scale(facts: &Facts, pods: &[&PodInfo], fetch: bool) -> (i64, i64) {
    let mut workloads: BTreeMap<(&str, &str), (&PodInfo, i64)> = BTreeMap::new();
    for pod in pods.iter().filter(|pod| pod.owner.is_some()) {
        workloads.entry(pod.workload()).or_insert((pod, 0)).1 += 1;
    }
    let (mut total, mut added) = (0, 0);
    for (pod, present) in workloads.into_values() {
        let workload = workload_of(facts, pod, fetch).map(|(_, workload)| workload);
        let replicas = workload.and_then(|workload| workload.spec.replicas).unwrap_or(present);
        let is_edit = |own: &Workload| own.rescaled || (own.metadata.uid.is_empty() && !facts.is_from_files());
        total += replicas;
        added += if workload.is_some_and(is_edit) { replicas - present } else { 0 };
    }
    (total, added)
}
