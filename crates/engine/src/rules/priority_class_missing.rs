use planwatch_suc::Selected;
use serde_json::json;

use crate::causes::cause::Cause;
use crate::model::PriorityClass;
use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;
use crate::rollout::base::Rollout;

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let name = rollout.plan.spec.priority_class_name.as_str();
    if name.is_empty() || PriorityClass::built_in(name).is_some() {
        return Vec::new();
    }
    let Some(None) = rollout.ask(rollout.facts.priority_class(name)) else { return Vec::new() };
    let fix = Fix::spec(Purpose::RemovePriorityClass, [], json!({ "priorityClassName": null }));
    vec![Finding::new(Cause::NoPriorityClass { name: name.into() }).on(rollout.nodes().map(Selected::name)).fix([fix])]
}
