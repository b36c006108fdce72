use crate::model::{Workload, condition};
use crate::rollout::Rollout;
use crate::scheduling::{Candidate, Objection};
use crate::{Finding, Kind, Reason, Severity, text};

/// The restarts after which an unready container counts as crashing even between two waits.
const CRASH_LOOP: i64 = 3;

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let (facts, plan) = (rollout.facts, rollout.plan);
    let controllers = rollout.ask(facts.upgrade_controllers(plan.namespace())).unwrap_or_default();
    let finding = |detail: String| Finding::new(Reason::ControllerUnavailable, detail);
    let Some(first) = controllers.first() else {
        if facts.is_served(plan.namespace()) || facts.listed(Kind::Deployment, plan.namespace()).is_err() {
            return Vec::new();
        }
        let detail = format!("No SUC runs in namespace {}, and SUC serves only its own namespace.", plan.namespace());
        return vec![finding(detail).severity(Severity::Warning)];
    };
    if controllers.iter().any(|controller| controller.status.ready_replicas > 0) {
        return Vec::new();
    }
    vec![finding(format!("Deployment {} has no ready pod{}.", first.metadata.key(), why(rollout, first))).halting()]
}

fn why(rollout: &Rollout, controller: &Workload) -> String {
    let facts = rollout.facts;
    if controller.spec.replicas == Some(0) {
        return ": it is scaled to 0".into();
    }
    if let Some(refusal) =
        condition(&controller.status.conditions, "ReplicaFailure").filter(|failure| failure.is_true())
    {
        return format!(": its pod is refused ({})", refusal.message);
    }
    let pods = facts.pods.matching(Some(&controller.metadata.namespace), &controller.spec.selector);
    let pod = pods.into_iter().map(|id| facts.pods[id].pod).find(|pod| !pod.is_owned_by("Job") && pod.is_live());
    if let Some(pod) = pod.filter(|pod| pod.is_bound()) {
        if facts.node(&pod.spec.node_name).is_some_and(|node| node.not_ready().is_some()) {
            return format!(": its node {} is not Ready", pod.spec.node_name);
        }
        // A container goes round several states for one cause, and the message must not go round with it.
        let state = pod.statuses().find_map(|status| match status.state.waiting.as_ref().map(|wait| &*wait.reason) {
            Some("ErrImagePull") => Some("ImagePullBackOff"),
            None if status.restart_count >= CRASH_LOOP => Some("CrashLoopBackOff"),
            reason => reason,
        });
        return state.map(|state| format!(": its container is in {state}")).unwrap_or_default();
    }
    let made = controller.spec.template.pod(&controller.metadata.namespace);
    let candidate = Candidate::new(rollout.placement, pod.unwrap_or(&made));
    let mut barred = Vec::new();
    for node in &facts.nodes {
        let (name, verdict) = (node.name(), candidate.verdict(node));
        barred.push(match verdict.objections.first().filter(|_| verdict.doubt.is_none()) {
            None => return String::new(),
            Some(Objection::Selector(_)) => continue,
            Some(Objection::Cordoned) => format!("{name} is cordoned"),
            Some(Objection::Taint(taint)) => format!("{name} has the taint {taint}"),
            Some(_) => format!("{name} has no room"),
        });
    }
    match barred.as_slice() {
        [] if facts.nodes.is_empty() => String::new(),
        [] => ": no node matches its node affinity".into(),
        _ => format!(": of the nodes that it may run on, {}", text::some(&barred, 3)),
    }
}
