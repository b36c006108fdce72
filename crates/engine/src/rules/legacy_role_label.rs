use planwatch_cluster::text;
use planwatch_suc::{unlabelled_servers, usable_selector, wants_servers};
use serde_json::json;

use crate::causes::cause::Cause;
use crate::model::Requirement;
use crate::model::label::CONTROL_PLANE;
use crate::model::label::MASTER;
use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;
use crate::rollout::base::Rollout;

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let servers = unlabelled_servers(rollout);
    let Some(selector) = usable_selector(rollout.plan).filter(|_| !servers.is_empty()) else { return Vec::new() };
    let wants_servers = wants_servers(selector);
    let operator = if wants_servers { "Exists" } else { "DoesNotExist" };
    let term = Requirement::new(CONTROL_PLANE, operator, []);
    let line = format!("- {}", text::flow(&term));
    let kept = selector.match_expressions.iter().filter(|old| old.key != MASTER && **old != term);
    let mut patch = json!({ "matchExpressions": kept.chain([&term]).collect::<Vec<_>>() });
    if selector.match_labels.contains_key(MASTER) {
        patch["matchLabels"] = json!({ MASTER: null });
    }
    let fix = Fix::spec(Purpose::ReplaceMasterTerm, [line], json!({ "nodeSelector": patch }));
    vec![Finding::new(Cause::SelectsOnMaster { wants_servers }).on(servers.iter().map(|node| node.name())).fix([fix])]
}
