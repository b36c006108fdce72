//! Why an upgrade pod gets no place on its node.

use planwatch_cluster::{Kind, PodInfo, PodView, Scope};
use planwatch_scheduler::{Candidate, Objection};

use crate::causes::cause::Cause;
use crate::causes::node::{full, lasting_taints, misnamed, unavailable, under_pressure, untolerated};
use crate::jobs::overdue::once_overdue;
use crate::jobs::superseded;
use crate::model::{Job, Meta, Pod, UpgradeJob, label};
use crate::report::finding::Finding;
use crate::rollout::base::Rollout;

pub(super) fn pending(rollout: &Rollout, job: &Job, pod: &Pod) -> Option<Finding> {
    if pod.status.refusal().is_some() {
        rollout.ask(rollout.facts.all(Kind::Pod, Scope::Node(job.node().into())));
    }
    blocker(rollout, job, pod).or_else(|| {
        let finding = Finding::new(Cause::PodNotScheduled);
        let finding = finding.quoting(pod.status.refusal().map_or("", |refusal| &refusal.message));
        once_overdue(rollout, job, pod.metadata.creation_timestamp, finding.clone())
            .or(pod.status.refusal().map(|_| finding))
    })
}

/// The kubelet has rejected or evicted the pod under disk or PID pressure.
pub(super) fn rejected(rollout: &Rollout, job: &Job, pod: &Pod) -> Option<Finding> {
    let node = rollout.facts.node(job.node()).filter(|_| pod.status.reason == "Evicted")?;
    let why = under_pressure(rollout.facts, node, &pod.spec.priority_class_name)?;
    Some(Finding::new(why).quoting(&pod.status.message))
}

/// What keeps this pod, or the one that the Job's template makes, off the Job's node.
pub(super) fn blocker(rollout: &Rollout, job: &Job, pod: &Pod) -> Option<Finding> {
    let (facts, node) = (rollout.facts, rollout.facts.node(job.node())?);
    let pod = PodInfo::of(pod);
    let candidate = Candidate::new(rollout.placement, &pod);
    let taints = lasting_taints(node, candidate.tolerations);
    if !taints.is_empty() {
        return Some(Finding::new(untolerated(&taints, candidate.tolerations, true)));
    }
    if let Some(why) = unavailable(node, candidate.tolerations).filter(|_| !facts.is_upgrading(node.name())) {
        return Some(Finding::new(why));
    }
    if let Some(why) = misnamed(node) {
        return Some(Finding::new(why));
    }
    // A Job that has failed waits for nobody.
    if let Some(wait) = holder(rollout, job).filter(|_| job.failure().is_none()) {
        return Some(wait);
    }
    let verdict = candidate.verdict(node);
    verdict.objections.iter().filter(|_| verdict.doubt.is_none()).find_map(|objection| match objection {
        Objection::Selector(term) => Some(Finding::new(Cause::InjectedSelector { term: term.clone() })),
        Objection::AntiAffinity { holder, .. } if facts.pods[*holder].label(label::PLAN).is_some() => None,
        Objection::Shortage { resource: "pods", .. } => Some(Finding::new(full(objection))),
        other => other.is_crowding().then(|| Finding::new(full(other)).quoting(&other.message(facts, &[]))),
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
    Some(Finding::new(Cause::WaitsForPlan { plan: holder.into() }))
}
