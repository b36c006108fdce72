use serde_json::json;

use crate::model::PriorityClass;
use crate::rollout::{Rollout, Selected};
use crate::{Finding, Fix, Reason};

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let name = rollout.plan.spec.priority_class_name.as_str();
    if name.is_empty() || PriorityClass::built_in(name).is_some() {
        return Vec::new();
    }
    let Some(None) = rollout.ask(rollout.facts.priority_class(name)) else { return Vec::new() };
    let fix = Fix::spec("Remove spec.priorityClassName", [], json!({ "priorityClassName": null }));
    let detail = format!("PriorityClass {name} does not exist, so no pod can be created.");
    vec![Finding::new(Reason::PriorityClassMissing, detail).on(rollout.nodes().map(Selected::name)).fix([fix])]
}
