use jiff::SignedDuration;

use crate::model::{Budget, Condition, Drain, Pod, condition, label};
use crate::rollout::subject::{Subject, by_pool};
use crate::world::{NodeView, World};
use crate::{Finding, Fix, Reason, Severity, text};

/// How long past its deletion time a pod counts as stuck. The kubelet needs a moment after the grace period.
const TERMINATION_SLACK: SignedDuration = SignedDuration::from_mins(1);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Obstacle {
    Unmanaged,
    DaemonSet,
    LocalData,
    Budgets(String),
    Budget(String),
    Terminating,
}

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    let Some(drain) = &subject.plan.spec.drain else { return Vec::new() };
    let world = subject.world;
    let nodes = subject
        .remaining()
        .filter(|node| !world.options.watching || subject.jobs.iter().any(|job| job.node() == node.name()));
    let faults = nodes.flat_map(|node| {
        let mut obstacles: Vec<Obstacle> = node.pods.iter().filter_map(|pod| obstacle(world, drain, pod)).collect();
        obstacles.sort();
        obstacles.dedup();
        obstacles.into_iter().map(move |obstacle| (obstacle, node.view))
    });
    by_pool(faults, |found, pool| finding(world, drain, &found, pool).severity(Severity::Warning))
}

/// The controller speaks of a drain only once a Job is stuck in it. That Job's cause has taken the fixes by now.
pub(crate) fn withhold_predictions(subject: &Subject, findings: &mut Vec<Finding>) {
    if subject.world.options.watching {
        findings.retain(|finding| finding.reason != Reason::DrainBlocked || finding.is_error());
    }
}

/// What stops the Plan's drain of this node, if anything does.
pub(crate) fn stuck(subject: &Subject, node: &NodeView) -> Option<Finding> {
    let drain = subject.plan.spec.drain.as_ref()?;
    let found = node.pods.iter().filter_map(|pod| obstacle(subject.world, drain, pod)).min()?;
    Some(Finding { fixes: Vec::new(), ..finding(subject.world, drain, &found, &[node]) })
}

fn obstacle(world: &World, drain: &Drain, pod: &Pod) -> Option<Obstacle> {
    let labels = &pod.metadata.labels;
    let selected = drain.pod_selector.as_ref().is_none_or(|selector| selector.matches(labels));
    if !selected || labels.contains_key(label::CONTROLLER) || pod.is_mirror() {
        return None;
    }
    if pod.is_owned_by("DaemonSet") {
        return (drain.ignore_daemon_sets == Some(false)).then_some(Obstacle::DaemonSet);
    }
    if let Some(due) = pod.metadata.deletion_timestamp {
        let stuck = world.now.duration_since(due) > TERMINATION_SLACK && drain.skip_wait_for_delete_timeout <= 0;
        return stuck.then_some(Obstacle::Terminating);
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
    match world.budgets_over(pod).as_slice() {
        [] => None,
        [budget] => refuses(budget, pod).then(|| Obstacle::Budget(budget.metadata.key().to_string())),
        several => Some(Obstacle::Budgets(text::list(several.iter().map(|budget| budget.metadata.key())))),
    }
}

fn refuses(budget: &Budget, pod: &Pod) -> bool {
    let Some(status) = &budget.status else { return false };
    let ready = condition(&pod.status.conditions, "Ready").is_none_or(Condition::is_true);
    let spare = budget.spec.unhealthy_pod_eviction_policy == "AlwaysAllow"
        || (status.desired_healthy > 0 && status.current_healthy >= status.desired_healthy);
    status.disruptions_allowed <= 0 && (ready || !spare)
}

fn finding(world: &World, drain: &Drain, found: &Obstacle, pool: &[&NodeView]) -> Finding {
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
    let pods =
        pool.iter().flat_map(|node| &node.pods).filter(|pod| obstacle(world, drain, pod).as_ref() == Some(found));
    let pods: Vec<String> = pods.map(|pod| pod.metadata.key().to_string()).collect();
    let finding = Finding::new(Reason::DrainBlocked, format!("The drain cannot finish: {why}."));
    finding.quoting(&format!("pod {}", text::some(&pods, 5))).fix([fix])
}
