use serde_json::json;

use crate::rollout::subject::{Selected, Subject};
use crate::{Finding, Fix, Key, Kind, Reason, Snapshot};

pub(super) const HIGHEST: &str = "system-node-critical";

/// Whether a missing class proves anything. Every cluster has the built-in ones, so a dump does too.
pub(crate) fn knows_priority_classes(snapshot: &Snapshot) -> bool {
    snapshot.is_complete(Kind::PriorityClass) || snapshot.priority_classes.contains_key(&Key::new("", HIGHEST))
}

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    let (snapshot, name) = (subject.world.snapshot, subject.plan.spec.priority_class_name.as_str());
    let exists = matches!(name, "" | HIGHEST | "system-cluster-critical")
        || snapshot.priority_classes.contains_key(&Key::new("", name));
    if exists || !knows_priority_classes(snapshot) {
        return Vec::new();
    }
    let fix = Fix::spec("Remove spec.priorityClassName", [], json!({ "priorityClassName": null }));
    let detail = format!("PriorityClass {name} does not exist, so no pod can be created.");
    vec![Finding::new(Reason::PriorityClassMissing, detail).on(subject.nodes().map(Selected::name)).fix([fix])]
}
