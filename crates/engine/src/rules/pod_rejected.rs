use planwatch_cluster::{Probe, Probed, Unknown};
use planwatch_suc::{Selected, upgrade_pod};

use crate::causes::admission::Refusal;
use crate::causes::cause::{Aside, Cause};
use crate::model::label;
use crate::report::catalogue::Reason;
use crate::report::edit::Edit;
use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;
use crate::rollout::base::Rollout;
use crate::validation;
use crate::wording::not_checked;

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

fn plan_refusal(rollout: &Rollout) -> Option<Finding> {
    let meta = &Some(rollout.plan).filter(|plan| plan.unapplied)?.metadata;
    let message = refusal(rollout, Probe::Plan { key: meta.key(), exists: !meta.uid.is_empty() })?;
    Some(
        Finding::new(Cause::PlanRefused { error: Refusal::of(message).error.unwrap_or_default() })
            .quoting(message)
            .halting(),
    )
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
    let Some(pod) = upgrade_pod(rollout) else { return unknown(not_checked::UNKNOWN_IMAGE.into()) };
    let message = refusal(rollout, Probe::Pod { namespace: namespace.into(), pod: pod.to_string() })?;
    let refusal = Refusal::of(message);
    let why = refusal.error.clone().unwrap_or_default();
    let level = facts.namespace(namespace).ok().and_then(|own| own.metadata.label(label::POD_SECURITY));
    // Other rules judge these, and know whether the files put them right.
    let is_judged = match refusal.reason {
        Reason::ServiceAccountMissing | Reason::PriorityClassMissing => true,
        Reason::PodSecurityViolation => level.is_some(),
        Reason::InvalidPlan => validation::findings(rollout).iter().any(Finding::is_error),
        _ => false,
    };
    // The pods of a rollout that is under way give their share back.
    let may_pass =
        why.starts_with("exceeded quota") && facts.plans_in(namespace).any(|plan| !plan.status.applying.is_empty());
    if is_judged || may_pass {
        return unknown(not_checked::dry_run_stopped(&why));
    }
    let admit = Fix::edit(Purpose::AdmitUpgradePods, Edit::AllowPrivileged(namespace.into()));
    let fix = (refusal.reason == Reason::PodSecurityViolation).then_some(admit);
    let finding = Finding::new(Cause::Refused { refusal, in_dry_run: Aside(true) }).fix(fix);
    Some(finding.quoting(message).on(rollout.remaining().map(Selected::name)))
}
