//! Patches and commands for a Plan.

use planwatch_cluster::text;
use serde_json::Value;

use crate::model::Plan;

/// The Plan after a JSON merge patch, or `None` if the result is no Plan.
pub(crate) fn patched(plan: &Plan, patch: &Value) -> Option<Plan> {
    let mut json = serde_json::to_value(plan).ok()?;
    json_patch::merge(&mut json, patch);
    Some(Plan { unrendered: plan.unrendered.clone(), ..serde_json::from_value(json).ok()? })
}

/// `kubectl VERB` on the Plan. The full resource name keeps it from meaning another project's `Plan`.
pub(super) fn kubectl(verb: &str, plan: &Plan) -> String {
    format!(
        "kubectl{} {verb} {}",
        namespace_flag(plan),
        text::shell(&format!("plans.upgrade.cattle.io/{}", plan.name()))
    )
}

pub(crate) fn namespace_flag(plan: &Plan) -> String {
    if plan.namespace().is_empty() { String::new() } else { format!(" -n {}", text::shell(plan.namespace())) }
}
