//! What keeps `kubectl drain` from emptying a node.

use jiff::SignedDuration;

use crate::facts::{Facts, NodeView};
use crate::model::{Drain, Pod, label};
use crate::rollout::Rollout;
use crate::rollout::budget::Allowance;
use crate::{Finding, Fix, Kind, Reason, Scope, text};

/// How long past its deletion time a pod counts as stuck. The kubelet needs a moment after the grace period.
const TERMINATION_SLACK: SignedDuration = SignedDuration::from_mins(1);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Obstacle {
    Unmanaged,
    DaemonSet,
    LocalData,
    Budgets(String),
    Budget(String),
    Terminating,
}

/// What stops the Plan's drain of this node, if anything does.
pub(crate) fn stuck(rollout: &Rollout, node: &NodeView) -> Option<Finding> {
    let drain = rollout.plan.spec.drain.as_ref()?;
    rollout.ask(rollout.facts.all(Kind::Pod, Scope::Node(node.name().into())));
    let found = rollout.facts.pods_on(node).filter_map(|pod| obstacle(rollout.facts, drain, pod)).min()?;
    Some(Finding { fixes: Vec::new(), ..finding(rollout.facts, drain, &found, &[node]) })
}

pub(crate) fn obstacle(facts: &Facts, drain: &Drain, pod: &Pod) -> Option<Obstacle> {
    let labels = &pod.metadata.labels;
    let selected = drain.pod_selector.as_ref().is_none_or(|selector| selector.matches(labels));
    if !selected || labels.contains_key(label::CONTROLLER) || pod.is_mirror() {
        return None;
    }
    if pod.is_owned_by("DaemonSet") {
        return (drain.ignore_daemon_sets == Some(false)).then_some(Obstacle::DaemonSet);
    }
    if let Some(due) = pod.metadata.deletion_timestamp {
        let stuck = drain.skip_wait_for_delete_timeout <= 0 && facts.is_older(due, TERMINATION_SLACK);
        return stuck.then_some(Obstacle::Terminating);
    }
    if pod.is_finished() {
        return None;
    }
    if pod.metadata.controller().is_none() && !drain.force {
        return Some(Obstacle::Unmanaged);
    }
    let keeps_data = [drain.delete_local_data, drain.delete_emptydir_data].contains(&Some(false));
    if keeps_data && pod.spec.volumes.iter().any(|volume| volume.empty_dir.is_some()) {
        return Some(Obstacle::LocalData);
    }
    if drain.disable_eviction || pod.status.phase == "Pending" {
        return None;
    }
    match facts.budgets_over(pod).into_iter().map(|at| facts.budgets[at]).collect::<Vec<_>>().as_slice() {
        [] => None,
        [budget] => Allowance::of(facts, budget)?
            .refuses(budget, pod)
            .then(|| Obstacle::Budget(budget.metadata.key().to_string())),
        several => Some(Obstacle::Budgets(text::list(several.iter().map(|budget| budget.metadata.key())))),
    }
}

pub(crate) fn finding(facts: &Facts, drain: &Drain, found: &Obstacle, pool: &[&NodeView]) -> Finding {
    let bypass = || {
        Fix::set("To delete pods whatever their budgets allow, at the cost of an outage", "drain.disableEviction", true)
            .losing("A budget may be all that protects the last copy of some data.")
    };
    let (why, fix) = match found {
        Obstacle::Budget(name) => (format!("PodDisruptionBudget {name} allows no disruption"), bypass()),
        Obstacle::Budgets(names) => (format!("a pod is under several PodDisruptionBudgets ({names})"), bypass()),
        Obstacle::Unmanaged => (
            "a pod has no controller, and spec.drain.force is off".into(),
            Fix::set("To delete such pods for good", "drain.force", true).losing("Nothing makes such a pod again."),
        ),
        Obstacle::DaemonSet => (
            "a DaemonSet has a pod there, and spec.drain.ignoreDaemonSets is false".into(),
            Fix::set("To leave such pods running", "drain.ignoreDaemonSets", true),
        ),
        Obstacle::LocalData => {
            let field =
                if drain.delete_local_data.is_some() { "drain.deleteLocalData" } else { "drain.deleteEmptydirData" };
            (
                format!("a pod has an emptyDir, and spec.{field} is false"),
                Fix::set("To discard that data", field, true).losing("What the emptyDir holds is gone for good."),
            )
        }
        Obstacle::Terminating => (
            "a pod is stuck Terminating".into(),
            Fix::set("To stop waiting for such pods", "drain.skipWaitForDeleteTimeout", 60),
        ),
    };
    let pods = pool
        .iter()
        .flat_map(|node| facts.pods_on(node))
        .filter(|pod| obstacle(facts, drain, pod).as_ref() == Some(found));
    let pods: Vec<String> = pods.map(|pod| pod.metadata.key().to_string()).collect();
    let finding = Finding::new(Reason::DrainBlocked, format!("The drain cannot finish: {why}."));
    finding.quoting(&format!("pod {}", text::some(&pods, 5))).fix([fix])
}
