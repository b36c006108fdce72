use crate::facts::Unknown;
use crate::model::label;
use crate::rollout::pod::upgrade_pod;
use crate::rollout::{Rollout, Selected};
use crate::{Finding, Fix, Probe, Probed, Reason, text, validation};

/// No object shows beforehand what admission will say, but a dry run does.
pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let plan = rollout.plan;
    if rollout.trial || rollout.ask(rollout.facts.probing()).is_none() || !plan.unrendered.is_empty() {
        return Vec::new();
    }
    plan_refusal(rollout).or_else(|| pod_refusal(rollout)).into_iter().collect()
}

fn refusal<'a>(rollout: &Rollout<'a>, probe: Probe) -> Option<&'a str> {
    if let Probed::Refused(message) = rollout.ask(rollout.facts.probe(probe))? { Some(message) } else { None }
}

/// The message without the object's name before it, or a quota's changing figures after it.
fn cause(message: &str) -> String {
    let named = message.split_once(" is forbidden: ").or_else(|| message.split_once(" is invalid: "));
    let why = named.map_or(message, |(_, why)| why);
    text::clip(why.split_once(", requested: ").map_or(why, |(steady, _)| steady).trim_end_matches('.'), 240)
}

fn plan_refusal(rollout: &Rollout) -> Option<Finding> {
    let meta = &Some(rollout.plan).filter(|plan| plan.unapplied)?.metadata;
    let message = refusal(rollout, Probe::Plan { key: meta.key(), exists: !meta.uid.is_empty() })?;
    let detail = format!("The API server refuses the Plan in a dry run: {}.", cause(message));
    Some(Finding::new(Reason::InvalidPlan, detail).quoting(message).halting())
}

fn pod_refusal(rollout: &Rollout) -> Option<Finding> {
    let (facts, namespace) = (rollout.facts, rollout.plan.namespace());
    // A Job at work has met admission itself, and its Events say how that went.
    if !rollout.has_work() || rollout.jobs.iter().any(|job| !job.succeeded()) {
        return None;
    }
    let unknown = |why: String| {
        rollout.unknowns.add(Unknown::of_plan("Admission", why));
        None
    };
    let Some(pod) = upgrade_pod(rollout) else { return unknown("the pod's image is not known yet".into()) };
    let message = refusal(rollout, Probe::Pod { namespace: namespace.into(), pod: pod.to_string() })?;
    let why = cause(message);
    let level = facts.namespace(namespace).ok().and_then(|own| own.metadata.label(label::POD_SECURITY));
    let (is_pod_security, is_invalid) = (why.starts_with("violates PodSecurity"), message.starts_with("Pod \""));
    // Other rules judge these, and know whether the files put them right.
    let is_judged = why.starts_with("error looking up service account")
        || why.starts_with("no PriorityClass with name")
        || (is_pod_security && level.is_some())
        || (is_invalid && validation::findings(rollout).iter().any(Finding::is_error));
    // The pods of a rollout that is under way give their share back.
    let may_pass =
        why.starts_with("exceeded quota") && facts.plans_in(namespace).any(|plan| !plan.status.applying.is_empty());
    if is_judged || may_pass {
        return unknown(format!("the pod's dry run got no further than this: {why}"));
    }
    let detail = format!("The API server refuses the upgrade pod in a dry run: {why}.");
    let finding = if is_pod_security {
        let namespace = text::shell(&format!("namespace/{namespace}"));
        let command = format!("kubectl label --overwrite {namespace} {}=privileged", label::POD_SECURITY);
        Finding::new(Reason::PodSecurityViolation, detail).fix([Fix::command("To admit upgrade pods", command)])
    } else {
        Finding::new(if is_invalid { Reason::InvalidPlan } else { Reason::PodRejected }, detail)
    };
    Some(finding.quoting(message).on(rollout.remaining().map(Selected::name)))
}
