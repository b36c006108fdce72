use crate::model::label;
use crate::rollout::subject::{Selected, Subject};
use crate::{Finding, Fix, Key, Reason, text};

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    let name = subject.plan.namespace();
    let namespace = subject.world.snapshot.namespaces.get(&Key::new("", name));
    let level = namespace.and_then(|namespace| namespace.metadata.label(label::POD_SECURITY));
    let Some(level) = level.filter(|level| matches!(*level, "baseline" | "restricted")) else { return Vec::new() };
    // The API server's own configuration can exempt a namespace, and only an admitted pod shows it.
    let newest = subject.jobs.iter().max_by_key(|job| job.metadata.creation_timestamp);
    if newest.is_some_and(|job| job.succeeded() || !subject.world.pods_of(job).is_empty()) {
        return Vec::new();
    }
    let command = format!(
        "kubectl label --overwrite {} {}=privileged",
        text::shell(&format!("namespace/{name}")),
        label::POD_SECURITY
    );
    let detail = format!("Namespace {name} enforces the Pod Security level {level}, which refuses every upgrade pod.");
    let fix = Fix::command("To admit upgrade pods", command);
    vec![Finding::new(Reason::PodSecurityViolation, detail).on(subject.nodes().map(Selected::name)).fix([fix])]
}
