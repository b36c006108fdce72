//! The words for what blocks a drain.

use planwatch_cluster::{Facts, Key, PodInfo, text};
use planwatch_drain::{Bar, Mover, Obstacle, Shortfall, Stall, Wait, mover};

/// It completes "The drain cannot finish: ". It names no pod, since a rolling update renames those while the cause stays.
pub(super) fn obstacle(obstacle: &Obstacle) -> String {
    match obstacle {
        Obstacle::NoController => "a pod has no controller, and the drain's force option is off".into(),
        Obstacle::OrphanedDaemonPod => {
            "a pod belongs to a DaemonSet that no longer exists, and the drain's force option is off".into()
        }
        Obstacle::DaemonSetPod => "a DaemonSet has a pod there, and the drain's ignoreDaemonSets option is off".into(),
        Obstacle::EmptyDir => "a pod has an emptyDir, and the drain's deleteEmptydirData option is off".into(),
        Obstacle::Terminating => "a pod is stuck Terminating".into(),
        Obstacle::SeveralBudgets(budgets) => {
            format!("a pod is under several PodDisruptionBudgets ({})", text::list(budgets))
        }
        Obstacle::Operator(hold) => super::operators::hold(hold),
        Obstacle::Budget(budget, why) => shortfall(&format!("PodDisruptionBudget {budget}"), why),
    }
}

fn shortfall(budget: &str, why: &Shortfall) -> String {
    match why {
        Shortfall::NoSlack => format!("{budget} allows no disruption, even with all of its pods ready"),
        Shortfall::Unready => format!("{budget} allows no disruption while some of its pods are not ready"),
        Shortfall::NoScale => {
            format!(
                "Kubernetes cannot compute {budget}, because it selects a pod whose owner has no replica count. It then allows no disruption"
            )
        }
        Shortfall::NotReplaced => format!("nothing replaces an evicted pod. {budget} then blocks the next eviction"),
        Shortfall::Unschedulable(bar) => {
            format!(
                "an evicted pod cannot be rescheduled because {}. {budget} then blocks the next eviction",
                because(bar)
            )
        }
    }
}

fn because(bar: &Bar) -> String {
    match bar {
        Bar::Volume => "its volume cannot be used on the other nodes".into(),
        Bar::Selector => "it may run on no other node".into(),
        Bar::Unavailable => "the other nodes that could take it are cordoned or down".into(),
        Bar::Room(resource) if resource == "pods" => "no other node has a pod slot free".into(),
        Bar::Room(resource) => format!("no other node has the {resource} free that it requests"),
        Bar::HostPort => "its host port is taken on the other nodes".into(),
        Bar::Affinity => "no other node has the pods that its affinity asks for".into(),
        Bar::AntiAffinity => "anti-affinity keeps it off the other nodes".into(),
        Bar::Spread => "its topology spread, which still counts a cordoned node, keeps it off the others".into(),
    }
}

/// A pod's name, with the reason why it is failing.
pub(super) fn pod_and_trouble(pod: &PodInfo) -> String {
    pod.trouble().map_or_else(|| pod.key().to_string(), |trouble| format!("{} ({trouble})", pod.key()))
}

/// The pods of some stalls that have one obstacle.
pub(crate) fn evidence(facts: &Facts, stalls: &[&Stall], is_running: bool) -> String {
    let pods: Vec<Key> = stalls.iter().flat_map(|stall| &stall.pods).map(|id| facts.pods[*id].key()).collect();
    let waits =
        format!("the drain {} for pod {}", if is_running { "waits" } else { "would wait" }, text::some(&pods, 5));
    let waits = match mover(facts, stalls[0]) {
        Some(Mover::Owner { kind, owner }) => format!("{waits}; the operator of {kind} {owner} may release the budget"),
        Some(Mover::Manager(name)) => format!("{waits}; {name} may release the budget"),
        Some(Mover::EvictionWebhook(name)) => format!("{waits}; the eviction webhook {name} may have it moved"),
        None => waits,
    };
    let culprits: Vec<String> = stalls[0].culprits.iter().map(|id| pod_and_trouble(&facts.pods[*id])).collect();
    let state = match &stalls[0].obstacle {
        Obstacle::Budget(_, Shortfall::Unschedulable(_)) => "cannot be rescheduled",
        Obstacle::Budget(_, Shortfall::NoScale) => "has an owner without a replica count",
        _ => "is not ready",
    };
    if culprits.is_empty() { waits } else { format!("pod {} {state}, and {waits}", text::some(&culprits, 3)) }
}

/// Why a running drain still waits for a pod.
pub(crate) fn wait(why: &Wait) -> String {
    match why {
        Wait::Budget(budget) => format!("PodDisruptionBudget {budget} allows no eviction"),
        Wait::Finalizers(finalizers) => format!("held by the finalizer {}", text::list(finalizers)),
        Wait::Terminating(due) => format!("terminating, with a grace period until {}", due.strftime("%H:%M:%S UTC")),
        Wait::NotEvicted => "not evicted yet".into(),
    }
}
