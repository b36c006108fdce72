//! A disruption budget's arithmetic, as the disruption controller does it, from its spec and its workloads' scale.

use std::collections::BTreeMap;

use crate::PodInfo;
use crate::facts::{Clock, Facts};
use crate::model::{Budget, Scalar, Workload};
use crate::rollout::lasting::GRACE;
use crate::{Key, Kind, Scope};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Health {
    Ready,
    /// Not ready, but so new that it is taken to get there, as in a rolling update.
    Starting,
    Unready,
}

pub(crate) fn health(facts: &Facts, pod: &PodInfo) -> Health {
    if pod.is_ready() {
        return Health::Ready;
    }
    let is_new = |since| facts.policy.clock != Clock::Nobody && !facts.is_older(since, GRACE);
    if pod.unready_since().or(pod.created()).is_some_and(is_new) { Health::Starting } else { Health::Unready }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Allowance {
    /// How many pods there should be.
    pub expected: i64,
    /// How many of them must stay healthy.
    pub desired: i64,
    /// Those that are healthy, or on their way there. A pod without a node is neither, until it gets one.
    pub healthy: i64,
    /// Those that have a node and have been unready for long, or are missing.
    pub ailing: i64,
}

impl Allowance {
    pub fn of(facts: &Facts, budget: &Budget) -> Self {
        let (spec, namespace) = (&budget.spec, &*budget.metadata.namespace);
        let pods = spec.selector.as_ref().map(|selector| facts.pods.matching(Some(namespace), selector));
        let mut pods: Vec<&PodInfo> = pods.into_iter().flatten().map(|id| &*facts.pods[id]).collect();
        // A StatefulSet makes its next pod only once the last has gone.
        pods.retain(|pod| pod.is_live() || (pod.is_owned_by("StatefulSet") && pod.is_deleting()));
        let is_ailing = |pod: &&&PodInfo| pod.is_live() && pod.is_bound() && health(facts, pod) == Health::Unready;
        let (present, ailing) = (count(pods.iter()), count(pods.iter().filter(is_ailing)));
        let mut healthy = count(pods.iter().filter(|pod| pod.is_bound())) - ailing;

        let status = budget.status.as_ref().filter(|status| status.is_computed(&budget.metadata));
        let mut unseen = 0;
        if let Some(status) = status.filter(|_| !facts.knows_every_pod()) {
            unseen = (status.current_healthy - healthy).max(0);
        }
        let by_scale = spec.max_unavailable.is_some() || matches!(spec.min_available, Some(Scalar::Text(_)));
        // A StatefulSet may make no further pod until this one is ready.
        let holds_back = pods.iter().any(|pod| pod.is_owned_by("StatefulSet") && !pod.is_ready());
        let (scale, rescaled) = scale(facts, &pods, if by_scale { status.is_none() } else { holds_back });
        healthy = (healthy + unseen + rescaled).max(0);
        let counted = status.and_then(|status| status.expected_pods).filter(|_| rescaled == 0);
        // A pod without a controller counts as healthy, but adds to no scale.
        let bare = count(pods.iter().filter(|pod| pod.owner.is_none()));
        let wanted = if by_scale { counted.or(scale) } else { scale.filter(|_| holds_back) }.unwrap_or(0);
        let missing = (wanted + bare - present - unseen - rescaled).max(0);
        let expected = if by_scale { wanted } else { present + unseen + rescaled + missing };

        let desired = match (&spec.max_unavailable, &spec.min_available, status) {
            (Some(most), ..) => (expected - share(most, expected)).max(0),
            (None, Some(least), _) => share(least, expected),
            // A snapshot of the first release has only the status.
            (None, None, Some(status)) if status.desired_healthy > 0 => status.desired_healthy,
            (None, None, Some(status)) => healthy - status.disruptions_allowed,
            (None, None, None) => 0,
        };
        // A workload whose pods are all of a surge will lose them again.
        let healthy = if by_scale { healthy.min(expected + bare) } else { healthy };
        Self { expected, desired, healthy, ailing: ailing + missing }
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
            .and_then(|own| own.parse::<u8>().ok())
            .map(|own| (i64::from(own).saturating_mul(total) + 99) / 100),
    };
    share.unwrap_or(0)
}

/// The replicas that the pods' workloads ask for, unless one has no scale; and how many pods a file adds to them.
/// `fetch` is for a budget whose status does not hold that sum already.
fn scale(facts: &Facts, pods: &[&PodInfo], fetch: bool) -> (Option<i64>, i64) {
    let mut workloads: BTreeMap<(&str, &str), i64> = BTreeMap::new();
    for pod in pods.iter().filter(|pod| pod.owner.is_some()) {
        *workloads.entry(pod.workload()).or_default() += 1;
    }
    let (mut total, mut added) = (Some(0), 0);
    for ((kind, name), present) in workloads {
        let key = Key::new(&pods[0].namespace, name);
        let read = |kind: Kind, found: Option<&Workload>| {
            _ = fetch.then(|| facts.all(kind, Scope::Namespace(key.namespace.clone())));
            found.and_then(|own| {
                Some((own.spec.replicas?, own.metadata.uid.is_empty() && !facts.is_from_files() || own.rescaled))
            })
        };
        let (replicas, is_edit) = match kind {
            "Deployment" => read(Kind::Deployment, facts.get(|layer| &layer.deployments, &key)),
            "StatefulSet" => read(Kind::StatefulSet, facts.get(|layer| &layer.stateful_sets, &key)),
            _ => None,
        }
        .unwrap_or((present, false));
        total = total.filter(|_| !matches!(kind, "DaemonSet" | "Job")).map(|total| total + replicas);
        added += if is_edit { replicas - present } else { 0 };
    }
    (total, added)
}
