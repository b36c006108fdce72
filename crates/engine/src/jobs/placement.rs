//! Why an upgrade pod gets no place on its node.

use jiff::{SignedDuration, Timestamp};

use super::superseded;
use crate::causes::node::{full, lasting_taints, misnamed, unavailable, under_pressure, untolerated};
use crate::facts::PodView;
use crate::model::{Job, Meta, Pod, label};
use crate::rollout::Rollout;
use crate::scheduling::{Candidate, Objection};
use crate::{Finding, Kind, PodInfo, Reason, Scope, Severity};

pub(super) fn pending(rollout: &Rollout, job: &Job, pod: &Pod) -> Option<Finding> {
    if pod.status.refusal().is_some() {
        rollout.ask(rollout.facts.all(Kind::Pod, Scope::Node(job.node().into())));
    }
    blocker(rollout, job, pod).or_else(|| {
        let finding =
            Finding::new(Reason::Unexplained, "The upgrade pod is not scheduled, and the objects do not show why.");
        let finding = finding.quoting(pod.status.refusal().map_or("", |refusal| &refusal.message));
        once_overdue(rollout, job, pod.metadata.creation_timestamp, finding.clone())
            .or(pod.status.refusal().map(|_| finding))
    })
}

/// A wait that nothing explains is an error once it has lasted, since the node holds a slot meanwhile.
pub(super) fn once_overdue(
    rollout: &Rollout,
    job: &Job,
    since: Option<Timestamp>,
    finding: Finding,
) -> Option<Finding> {
    let is_late =
        !rollout.facts.is_upgrading(job.node()) && rollout.facts.is_older(since?, SignedDuration::from_mins(1));
    (is_late && rollout.has_lasted(finding.reason, Some(job.node()), since) == Ok(true))
        .then(|| finding.severity(Severity::Error))
}

/// The kubelet has turned the pod away, or evicted it, for want of disk or process IDs.
pub(super) fn rejected(rollout: &Rollout, job: &Job, pod: &Pod) -> Option<Finding> {
    let node = rollout.facts.node(job.node()).filter(|_| pod.status.reason == "Evicted")?;
    let why = under_pressure(rollout.facts, node, &pod.spec.priority_class_name)?;
    Some(Finding::new(Reason::NodeUnavailable, why).quoting(&pod.status.message))
}

/// What keeps this pod, or the one that the Job's template makes, off the Job's node.
pub(super) fn blocker(rollout: &Rollout, job: &Job, pod: &Pod) -> Option<Finding> {
    let (facts, node) = (rollout.facts, rollout.facts.node(job.node())?);
    let pod = PodInfo::of(pod);
    let candidate = Candidate::new(rollout.placement, &pod);
    let taints = lasting_taints(node, candidate.tolerations);
    if !taints.is_empty() {
        return Some(untolerated("The Job's pod", &taints, candidate.tolerations));
    }
    if let Some(why) = unavailable(node, candidate.tolerations).filter(|_| !facts.is_upgrading(node.name())) {
        return Some(Finding::new(Reason::NodeUnavailable, why));
    }
    if let Some(why) = misnamed(node) {
        return Some(Finding::new(Reason::HostnameMismatch, why));
    }
    // A Job that has failed waits for nobody.
    if let Some(wait) = holder(rollout, job).filter(|_| job.failure().is_none()) {
        return Some(wait);
    }
    let verdict = candidate.verdict(node);
    verdict.objections.iter().filter(|_| verdict.doubt.is_none()).find_map(|objection| match objection {
        Objection::Selector(term) => {
            let detail =
                format!("Admission has given the upgrade pod a node selector, and the node does not match {term}.");
            Some(Finding::new(Reason::PodRejected, detail))
        }
        Objection::AntiAffinity { holder, .. } if facts.pods[*holder].label(label::PLAN).is_some() => None,
        other => other.is_crowding().then(|| full(facts, other)),
    })
}

/// The other upgrade pod that holds the node, by anti-affinity or by restarting it.
fn holder(rollout: &Rollout, job: &Job) -> Option<Finding> {
    let node = rollout.facts.node(job.node())?;
    let exclusive = |meta: &Meta| meta.label(label::EXCLUSIVE) == Some("true");
    let restarting = rollout.facts.is_upgrading(node.name()) && unavailable(node, &rollout.tolerations).is_some();
    let (holder, pod) =
        rollout.facts.pods_on(node).filter_map(PodView::whole).filter(|pod| !pod.is_finished()).find_map(|pod| {
            let plan = pod.metadata.label(label::PLAN)?;
            let repels = plan == rollout.plan.name() || (exclusive(&job.metadata) && exclusive(&pod.metadata));
            (restarting || (repels && pod.metadata.namespace == job.metadata.namespace)).then_some((plan, pod))
        })?;
    if let Some(cause) = superseded::in_the_way(rollout, job, pod) {
        return Some(cause);
    }
    Some(Finding::new(Reason::ExclusiveWait, format!("The pod waits for a pod of Plan {holder} to leave the node.")))
}
