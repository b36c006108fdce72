//! When a pod leaves its node, or why it does not.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use planwatch_cluster::{Facts, Key, PodInfo, text};

use crate::explain::explanation::{Eviction, Explanation, PodFate};
use crate::explain::remarks::Fate;
use crate::model::{Node, Taint};
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;

const OUT_OF_SERVICE: &str = "node.kubernetes.io/out-of-service";

impl Eviction {
    fn is_stuck(self) -> bool {
        matches!(self, Self::Overdue | Self::StuckTerminating)
    }
}

/// A pod that has ended is not evicted, but it can still be stuck Terminating.
pub(super) fn has_a_fate(pod: &PodInfo) -> bool {
    !pod.is_finished() || pod.is_deleting()
}

/// Whether the pod should have left its node, and has not.
pub(super) fn lingers(facts: &Facts, pod: &PodInfo) -> bool {
    has_a_fate(pod) && facts.node(&pod.node_name).is_some_and(|node| fate(node, pod, facts.now).eviction().is_stuck())
}

/// Adds the fate of each of these pods, and the way out of each node that is down.
pub(super) fn add<'a>(explanation: &mut Explanation, facts: &Facts, pods: impl IntoIterator<Item = &'a PodInfo>) {
    let mut down = BTreeMap::new();
    for pod in pods {
        let Some(node) = facts.node(&pod.node_name) else { continue };
        let fate = fate(node, pod, facts.now);
        let (eviction, message) = (fate.eviction(), fate.to_string());
        let Key { namespace, name } = pod.key();
        explanation.stuck |= eviction.is_stuck();
        explanation.pods.push(PodFate { namespace, name, eviction, message });
        down.extend(node.not_ready().map(|_| (node.name(), node)));
    }
    explanation.fixes.extend(down.into_values().flat_map(|node| ways_out(node)));
}

fn is_out_of_service(node: &Node) -> bool {
    node.spec.taints.iter().any(|taint| taint.key == OUT_OF_SERVICE)
}

fn ways_out(node: &Node) -> impl Iterator<Item = Fix> + use<> {
    let name = text::shell(node.name());
    let release = Fix::command(
        Purpose::MarkOutOfService,
        format!("kubectl taint node {name} {OUT_OF_SERVICE}=nodeshutdown:NoExecute"),
    );
    let delete = Fix::command(Purpose::DeleteNode, format!("kubectl delete node {name}"));
    (!is_out_of_service(node)).then_some(release).into_iter().chain([delete])
}

fn fate<'a>(node: &'a Node, pod: &'a PodInfo, now: Timestamp) -> Fate<'a> {
    if let Some(&(due, ref finalizers)) = pod.deletion.as_deref() {
        let awaits_down_kubelet = node.not_ready().is_some() && (finalizers.is_empty() || !is_out_of_service(node));
        let stuck = Fate::Stuck { due, awaits_down_kubelet, finalizers, is_stateful: pod.is_owned_by("StatefulSet") };
        return if now > due { stuck } else { Fate::Deleting { due } };
    }
    let taints: Vec<&Taint> = node.spec.taints.iter().filter(|taint| taint.evicts()).collect();
    let Some(first) = taints.first() else {
        return Fate::Untainted;
    };
    // The taint manager goes by the first toleration that matches.
    let toleration = |taint: &Taint| pod.spec.tolerations.iter().find(|toleration| toleration.tolerates(taint));
    let limits = taints.iter().filter_map(|taint| {
        let seconds = toleration(taint).map_or(Some(0), |own| own.toleration_seconds)?.max(0);
        let down_since = node.not_ready().and_then(|ready| ready.last_transition_time).filter(|_| taint.is_lifecycle());
        let start = taint.time_added.or(down_since).map(|added| added.max(pod.created().unwrap_or(added)));
        Some((
            start.map(|start| start.checked_add(SignedDuration::from_secs(seconds)).unwrap_or(Timestamp::MAX)),
            seconds,
            taint,
        ))
    });
    let Some((due, seconds, taint)) = limits.min_by_key(|(due, seconds, _)| (due.unwrap_or(Timestamp::MAX), *seconds))
    else {
        return Fate::Tolerates { taint: first, by: toleration(first), is_daemon: pod.is_owned_by("DaemonSet") };
    };
    Fate::Evicted {
        taint,
        seconds: toleration(taint).map(|_| seconds),
        due,
        is_overdue: due.is_some_and(|due| now > due),
    }
}
