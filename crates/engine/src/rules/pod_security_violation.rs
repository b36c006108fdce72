use crate::model::label;
use crate::rollout::{Rollout, Selected};
use crate::{Finding, Fix, Reason, text};

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let name = rollout.plan.namespace();
    let namespace = rollout.ask(rollout.facts.namespace(name));
    let level = namespace.and_then(|namespace| namespace.metadata.label(label::POD_SECURITY));
    let Some(level) = level.filter(|level| matches!(*level, "baseline" | "restricted")) else { return Vec::new() };
    // The API server's own configuration can exempt a namespace, and only an admitted pod shows it.
    let newest = rollout.jobs.iter().max_by_key(|job| job.metadata.creation_timestamp);
    if newest.is_some_and(|job| job.succeeded() || !rollout.facts.pods_of(job).is_empty()) {
        return Vec::new();
    }
    let command = format!(
        "kubectl label --overwrite {} {}=privileged",
        text::shell(&format!("namespace/{name}")),
        label::POD_SECURITY
    );
    let detail = format!("Namespace {name} enforces the Pod Security level {level}, which refuses every upgrade pod.");
    let fix = Fix::command("To admit upgrade pods", command);
    vec![Finding::new(Reason::PodSecurityViolation, detail).on(rollout.nodes().map(Selected::name)).fix([fix])]
}
