//! When a pod leaves its node, or why it does not.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use planwatch_cluster::{Facts, Key, PodInfo, text};

use crate::explain::explanation::{Eviction, Explanation, PodFate};
use crate::model::{Node, Taint};
use crate::report::fix::Fix;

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
    has_a_fate(pod) && facts.node(&pod.node_name).is_some_and(|node| fate(node, pod, facts.now).0.is_stuck())
}

/// Adds the fate of each of these pods, and the way out of each node that is down.
pub(super) fn add<'a>(explanation: &mut Explanation, facts: &Facts, pods: impl IntoIterator<Item = &'a PodInfo>) {
    let mut down = BTreeMap::new();
    for pod in pods {
        let Some(node) = facts.node(&pod.node_name) else { continue };
        let (eviction, message) = fate(node, pod, facts.now);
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
    let release = "Bringing the node back is safest. Otherwise make sure that it is powered off, or two copies of a pod may \
        write to one volume. Then, to release its pods and volumes (remove the taint before it returns)";
    let release = Fix::command(release, format!("kubectl taint node {name} {OUT_OF_SERVICE}=nodeshutdown:NoExecute"));
    let delete = Fix::command(
        "If it is off for good, and for pods that tolerate every taint",
        format!("kubectl delete node {name}"),
    );
    (!is_out_of_service(node)).then_some(release).into_iter().chain([delete])
}

fn fate(node: &Node, pod: &PodInfo, now: Timestamp) -> (Eviction, String) {
    if let Some(&(due, ref finalizers)) = pod.deletion.as_deref() {
        let kubelet = "only its kubelet can confirm that it has stopped, and the node is down";
        let finalizer = format!("it waits for the finalizer {}", text::list(finalizers));
        let waits_for = match (node.not_ready().is_some(), finalizers.is_empty()) {
            (false, true) => "its kubelet has not confirmed that it has stopped".into(),
            (true, true) => kubelet.into(),
            (true, false) if !is_out_of_service(node) => format!("{kubelet}; after that {finalizer}"),
            (_, false) => finalizer,
        };
        let unreplaced =
            if pod.is_owned_by("StatefulSet") { " Its StatefulSet makes no new one meanwhile." } else { "" };
        return if now > due {
            (Eviction::StuckTerminating, format!("It should have been gone at {due:.0}: {waits_for}.{unreplaced}"))
        } else {
            (Eviction::Scheduled, format!("It is being deleted, and has until {due:.0}."))
        };
    }
    let taints: Vec<&Taint> = node.spec.taints.iter().filter(|taint| taint.evicts()).collect();
    let Some(first) = taints.first() else {
        return (Eviction::None, "The node has no NoExecute taint, so nothing evicts it.".into());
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
        let by = toleration(first).map(ToString::to_string).unwrap_or_default();
        let usual = if pod.is_owned_by("DaemonSet") { ", as a DaemonSet's pods do" } else { "" };
        return (Eviction::Never, format!("It tolerates {first} without limit{usual}, by {by}."));
    };
    let allowance = if toleration(taint).is_some() {
        format!("It tolerates {taint} for {seconds} s")
    } else {
        format!("It does not tolerate {taint}")
    };
    match due {
        Some(due) if now > due => (
            Eviction::Overdue,
            format!(
                "{allowance}, and was due to go at {due:.0}. Check that kube-controller-manager runs and may delete it."
            ),
        ),
        Some(due) => (Eviction::Scheduled, format!("{allowance}, and is evicted at {due:.0}.")),
        None => (Eviction::Scheduled, format!("{allowance}. The taint does not say when it was added.")),
    }
}
