//! When a pod leaves its node, or why it does not.

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::Explanation;
use crate::model::{Node, Pod, Taint};
use crate::world::World;
use crate::{Fix, text};

const OUT_OF_SERVICE: &str = "node.kubernetes.io/out-of-service=nodeshutdown:NoExecute";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Eviction {
    /// The node has no NoExecute taint.
    None,
    Scheduled,
    /// It tolerates the node's taints without limit.
    Never,
    /// Its toleration has run out, and nothing has deleted it.
    Overdue,
    StuckTerminating,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PodFate {
    pub namespace: String,
    pub name: String,
    pub eviction: Eviction,
    pub message: String,
}

/// Adds the fate of each of these pods on the node, and the way out if the node is down.
pub(super) fn add(explanation: &mut Explanation, world: &World, node: &Node, pods: &[&Pod]) {
    for pod in pods {
        let (eviction, message) = fate(node, pod, world.now);
        explanation.stuck |= matches!(eviction, Eviction::Overdue | Eviction::StuckTerminating);
        explanation.pods.push(PodFate {
            namespace: pod.metadata.namespace.clone(),
            name: pod.metadata.name.clone(),
            eviction,
            message,
        });
    }
    if node.not_ready().is_some() && !pods.is_empty() {
        let name = text::shell(node.name());
        let release = "Bringing the node back is safest. Otherwise make sure that it is powered off, or two copies of a pod may \
            write to one volume. Then, to release its pods and volumes (remove the taint before it returns)";
        explanation.fixes = vec![
            Fix::command(release, format!("kubectl taint node {name} {OUT_OF_SERVICE}")),
            Fix::command(
                "If it is off for good, and for pods that tolerate every taint",
                format!("kubectl delete node {name}"),
            ),
        ];
    }
}

fn fate(node: &Node, pod: &Pod, now: Timestamp) -> (Eviction, String) {
    if let Some(due) = pod.metadata.deletion_timestamp {
        let waits_for = match (node.not_ready(), pod.metadata.finalizers.as_slice()) {
            (Some(_), _) => "only its kubelet can confirm that it has stopped, and the node is down".into(),
            (None, []) => "its kubelet has not confirmed that it has stopped".into(),
            (None, finalizers) => format!("it waits for the finalizer {}", text::list(finalizers)),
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
    let toleration = |taint: &Taint| pod.spec.tolerations.iter().find(|own| own.tolerates(taint));
    let limits = taints.iter().filter_map(|taint| {
        let seconds = toleration(taint).map_or(Some(0), |own| own.toleration_seconds)?.max(0);
        let down_since = node.not_ready().and_then(|ready| ready.last_transition_time).filter(|_| taint.is_lifecycle());
        let start =
            taint.time_added.or(down_since).map(|added| added.max(pod.metadata.creation_timestamp.unwrap_or(added)));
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
