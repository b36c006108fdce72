//! What the Node API refuses. SUC writes `postCompleteLabels` in the same update as the label that marks a node done.

use planwatch_cluster::text;
use serde_json::json;

use crate::causes::cause::Receiver::NodeApi;
use crate::causes::problem::Problem;
use crate::model::{Plan, is_key, is_value};
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;
use crate::rollout::base::Rollout;
use crate::validation::fault::Fault;
use crate::validation::names::dashed;
use crate::validation::subject::Subject;

const VERSION: &str = "$(LATEST_VERSION)";
const HASH: &str = "$(LATEST_HASH)";

pub(super) fn faults(subject: &Subject, _: &Rollout) -> Vec<Fault> {
    let plan = subject.plan;
    // SUC overwrites its own label.
    let labels = plan.spec.post_complete_labels.iter().filter(|(key, _)| **key != plan.hash_label());
    let faults = labels.filter_map(|(key, value)| {
        let field = format!("spec.postCompleteLabels.{key}");
        if !is_key(key) {
            return Some(Fault::new(NodeApi, field, Problem::MalformedKey));
        }
        let label = Some(expanded(plan, value)).filter(|label| !is_value(label))?;
        let problem = if label.len() > 63 && label != *value {
            Problem::LabelTooLong { value: value.clone(), length: label.len() }
        } else {
            Problem::NoLabelValue(value.clone())
        };
        let meant = Some(meant(value)).filter(|meant| !meant.is_empty() && is_value(&expanded(plan, meant)));
        let patch = meant.map(|meant| {
            let line = format!("{key}: {}", text::flow(&meant));
            Fix::spec(Purpose::RewriteLabel, [line], json!({ "postCompleteLabels": { key: meant } }))
        });
        Some(Fault::new(NodeApi, field, problem).patched(patch))
    });
    faults.collect()
}

/// Any other `$` stays, and spoils the label. A version that is not known counts as the shortest there can be.
fn expanded(plan: &Plan, value: &str) -> String {
    let version = Some(plan.version()).filter(|version| !version.is_empty() && is_value(version));
    value.replace(VERSION, version.as_deref().unwrap_or("0")).replace(HASH, &"0".repeat(56))
}

fn meant(value: &str) -> String {
    let name = dashed(value, "_").to_uppercase();
    match (value.contains('$'), name.trim_start_matches("SYSTEM_UPGRADE_PLAN_").trim_start_matches("LATEST_")) {
        (false, _) => dashed(value, "-_."),
        (true, "VERSION") => VERSION.into(),
        (true, "HASH") => HASH.into(),
        (true, _) => String::new(),
    }
}
