//! Why an upgrade pod gets no place on its node.

use crate::model::{Condition, Job, Pod, PodSpec, condition, label};
use crate::rollout::subject::Subject;
use crate::rules::{hostname_mismatch, node_full, node_unavailable, untolerated_taint};
use crate::{Finding, Reason};

pub(super) fn is_unschedulable(pod: &Pod) -> bool {
    condition(&pod.status.conditions, "PodScheduled").is_some_and(Condition::is_false)
}

pub(super) fn pending(subject: &Subject, job: &Job, pod: &Pod) -> Option<Finding> {
    blocker(subject, job, &pod.spec).or_else(|| holder(subject, job)).or_else(|| {
        let scheduled = condition(&pod.status.conditions, "PodScheduled").filter(|scheduled| scheduled.is_false())?;
        let finding =
            Finding::new(Reason::Unexplained, "The upgrade pod is not scheduled, and the objects do not show why.");
        Some(finding.quoting(&scheduled.message))
    })
}

/// What keeps a pod with this spec off the Job's node.
pub(super) fn blocker(subject: &Subject, job: &Job, spec: &PodSpec) -> Option<Finding> {
    let node = subject.world.node(job.node())?;
    let taints = untolerated_taint::blocking(node, &spec.tolerations);
    if !taints.is_empty() {
        return Some(untolerated_taint::finding("The Job's pod", &taints, &spec.tolerations));
    }
    if let Some(why) =
        node_unavailable::why(node, &spec.tolerations).filter(|_| !subject.world.is_upgrading(node.name()))
    {
        return Some(Finding::new(Reason::NodeUnavailable, why));
    }
    if node_full::is_full(subject.world.snapshot, node, &spec.priority_class_name) {
        return Some(node_full::finding());
    }
    hostname_mismatch::why(node).map(|why| Finding::new(Reason::HostnameMismatch, why))
}

/// The other upgrade pod that holds the node, by anti-affinity or by restarting it.
fn holder(subject: &Subject, job: &Job) -> Option<Finding> {
    let node = subject.world.node(job.node())?;
    let exclusive = |meta: &crate::model::Meta| meta.label(label::EXCLUSIVE) == Some("true");
    let restarting =
        subject.world.is_upgrading(node.name()) && node_unavailable::why(node, &subject.tolerations).is_some();
    let holder = node.pods.iter().find_map(|pod| {
        let plan = pod.metadata.label(label::PLAN)?;
        let repels = plan == subject.plan.name() || (exclusive(&job.metadata) && exclusive(&pod.metadata));
        (restarting || (repels && pod.metadata.namespace == job.metadata.namespace)).then_some(plan)
    })?;
    Some(Finding::new(Reason::ExclusiveWait, format!("The pod waits for a pod of Plan {holder} to leave the node.")))
}
