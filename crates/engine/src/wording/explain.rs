//! The sentences and summaries of `explain`.

use std::fmt;

use planwatch_cluster::{Key, Kind, PodInfo, text};
use planwatch_suc::Progress;

use crate::explain::explanation::Fit;
use crate::explain::remarks::{Fate, Remark};
use crate::model::{Node, label};
use crate::report::verdict::Counts;

// These two complete `Remark::DependsOn`.
pub(crate) const UNLISTED_PODS: &str = "other pods, which cannot be listed";
pub(crate) const ABSENT_PODS: &str = "pods that are not in the input";

impl fmt::Display for Remark<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::DependsOn(what) => write!(f, "That depends on {what}; planwatch does not model it."),
            Self::Tolerated(taint, by) => write!(f, "The taint {taint} is tolerated by {by}."),
            Self::UntaintedServer => {
                write!(f, "This control-plane node has no taint, so nothing keeps the pod off it.")
            }
            Self::TemplateNamesNode(node) => write!(f, "The template names node {node}."),
            Self::OldPodRemains => write!(f, "One of its pods is still there, from before the node was ruled out."),
            Self::PodIsPending(why) => write!(f, "Its pod is Pending. {why}"),
            Self::Selected(Progress::Pending) => write!(f, "Selected, and not upgraded yet."),
            Self::Selected(Progress::Applying) => write!(f, "Selected, and holds a slot."),
            Self::Selected(Progress::Upgraded) => write!(f, "Selected, and already upgraded."),
            Self::TaintedByUpgrade => write!(f, "The node has a passing taint while it is upgraded."),
            Self::UnrenderedSelector => write!(f, "The selector is not rendered."),
            Self::NoSelector => write!(f, "The Plan has no usable nodeSelector, so it selects no node."),
            Self::UnmetTerm(term) => write!(f, "The node does not match `{term}`."),
            Self::Disabled(label) => write!(f, "The node is labelled {label}=disabled."),
            Self::NoHostname => write!(f, "The node has no {} label, so SUC passes it over.", label::HOSTNAME),
        }
    }
}

impl fmt::Display for Fate<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Untainted => write!(f, "The node has no NoExecute taint, so nothing evicts it."),
            Self::Tolerates { taint, by, is_daemon } => {
                let usual = if is_daemon { ", as a DaemonSet's pods do" } else { "" };
                write!(
                    f,
                    "It tolerates {taint} without limit{usual}, by {}.",
                    by.map(ToString::to_string).unwrap_or_default()
                )
            }
            Self::Evicted { taint, seconds, due, is_overdue } => {
                let allowance = match seconds {
                    Some(seconds) => format!("It tolerates {taint} for {seconds} s"),
                    None => format!("It does not tolerate {taint}"),
                };
                match due {
                    Some(due) if is_overdue => write!(
                        f,
                        "{allowance}, and was due to go at {due:.0}. Check that kube-controller-manager runs and \
                         may delete it."
                    ),
                    Some(due) => write!(f, "{allowance}, and is evicted at {due:.0}."),
                    None => write!(f, "{allowance}. The taint does not say when it was added."),
                }
            }
            Self::Deleting { due } => write!(f, "It is being deleted, and has until {due:.0}."),
            Self::Stuck { due, awaits_down_kubelet, finalizers, is_stateful } => {
                let kubelet = "only its kubelet can confirm that it has stopped, and the node is down";
                let finalizer = format!("it waits for the finalizer {}", text::list(finalizers));
                let waits_for = match (awaits_down_kubelet, finalizers.is_empty()) {
                    (false, true) => "its kubelet has not confirmed that it has stopped".into(),
                    (true, true) => kubelet.into(),
                    (true, false) => format!("{kubelet}; after that {finalizer}"),
                    (false, false) => finalizer,
                };
                let unreplaced = if is_stateful { " Its StatefulSet makes no new one meanwhile." } else { "" };
                write!(f, "It should have been gone at {due:.0}: {waits_for}.{unreplaced}")
            }
        }
    }
}

/// A finding's detail, among those of other Plans.
pub(crate) fn of_plan(plan: &Key, detail: &str) -> String {
    format!("Plan {plan}: {detail}")
}

/// `counts` is `None` if the Plan's selector cannot be read.
pub(crate) fn plan_summary(counts: Option<&Counts>, nodes: usize) -> String {
    counts.map_or("its nodes are not known".into(), |counts| {
        format!("selects {} of {}; {} blocked", counts.selected, text::count(nodes, "node"), counts.blocked)
    })
}

pub(crate) fn node_summary(node: &Node) -> String {
    let state = node.not_ready().map_or("Ready".into(), |ready| match ready.last_transition_time {
        Some(since) => format!("{} since {since:.0}", ready.quote()),
        None => ready.quote(),
    });
    let taints = if node.spec.taints.is_empty() {
        "no taint".into()
    } else {
        format!("tainted {}", text::list(&node.spec.taints))
    };
    format!("{state}{}; {taints}", if node.spec.unschedulable { ", cordoned" } else { "" })
}

pub(crate) fn workload_summary(kind: Kind, pod: &PodInfo, nodes: &[Fit], waiting: usize) -> String {
    let count = |verdict: Option<bool>| nodes.iter().filter(|node| node.fits == verdict).count();
    let verb = match kind {
        Kind::DaemonSet => "belongs on".into(),
        Kind::Pod | Kind::Job if pod.is_bound() => format!("is on {}, and fits on", pod.node_name),
        Kind::Pod | Kind::Job => "fits on".into(),
        _ => "one more pod fits on".into(),
    };
    let unknown = if count(None) > 0 { format!(", and perhaps on {}", count(None)) } else { String::new() };
    let pending = if waiting > 0 { format!("; {} unscheduled", text::count(waiting, "pod")) } else { String::new() };
    format!("{verb} {} of {}{unknown}{pending}", count(Some(true)), text::count(nodes.len(), "node"))
}

/// The end of a workload's summary. `pod` is one of those that are not ready.
pub(crate) fn unready_pods(count: usize, pod: &PodInfo) -> String {
    let count = text::count(count, "pod");
    format!("; {count} scheduled and not ready ({} on {}: {})", pod.name, pod.node_name, pod.why_unready())
}
