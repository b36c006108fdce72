use jiff::Timestamp;
use planwatch_cluster::text;

use crate::causes::cause::Cause;
use crate::model::{Condition, Plan};
use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;
use crate::rollout::base::Rollout;
use crate::validation;

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let mut findings = validation::findings(rollout);
    // In a trial the status and the Events are the unpatched Plan's.
    if !rollout.trial && !findings.iter().any(|finding| finding.halts) {
        findings.extend(refusal(rollout).map(|why| refused(rollout.plan, why)));
    }
    findings.extend(validation::stopped_by_others(rollout.facts, rollout.plan));
    findings
}

/// SUC's own words. It cannot hash a Plan that lacks a Secret and then drops the status, so only an Event has those.
fn refusal<'a>(rollout: &Rollout<'a>) -> Option<&'a str> {
    let (facts, plan) = (rollout.facts, rollout.plan);
    let validated = plan.condition("Validated");
    if let Some(refusal) = validated.filter(|validated| validated.is_false()) {
        return Some(&refusal.message);
    }
    let event = facts.events_of(&plan.metadata).into_iter().rfind(|event| event.reason == "ValidateFailed")?;
    let of_suc = plan.status.conditions.iter().filter(|condition| Plan::SUC_CONDITIONS.contains(&&*condition.kind));
    let (answered, edited) = (of_suc.filter_map(|suc| suc.last_update_time).max(), plan.edited_at());
    // When a Secret comes that an edit has asked for, the hash changes, and a complete Plan starts again.
    let is_unanswered = || {
        let follows_edit = |(first, edited): (Timestamp, _)| (0..5).contains(&first.duration_since(edited).as_secs());
        plan.condition("Complete").is_some_and(Condition::is_true)
            && rollout.nodes().next().is_some()
            && event.first_timestamp.zip(edited).is_some_and(follows_edit)
    };
    let stands = !validated.is_some_and(Condition::is_true)
        || (event.time() > answered && (facts.goes_on(event) || is_unanswered()));
    (stands && event.time() >= edited).then(|| event.message.trim_start_matches("Failed to validate plan: "))
}

fn refused(plan: &Plan, why: &str) -> Finding {
    let is_missing = |name: &&str| why.contains(&format!("\"{name}\" not found"));
    let missing: Vec<&str> = plan.spec.secrets.iter().map(|secret| &*secret.name).filter(is_missing).collect();
    let (field, advice) = if missing.is_empty() {
        ("spec", Purpose::CorrectWhatSucNames)
    } else {
        ("spec.secrets", Purpose::CreateSecrets { names: missing.into_iter().map(String::from).collect() })
    };
    let finding = Finding::new(Cause::RefusedBySuc { error: text::clip(why, 240) });
    // A Secret that is applied a moment after its Plan passes through this state.
    Finding { urgent: false, ..finding.at(field).halting().fix([Fix::advice(advice)]) }
}
