use serde_json::json;

use crate::model::Requirement;
use crate::model::label::{CONTROL_PLANE, MASTER};
use crate::rollout::roles::{unlabelled_servers, wants_servers};
use crate::rollout::{Rollout, usable_selector};
use crate::{Finding, Fix, Reason, text};

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let servers = unlabelled_servers(rollout);
    let Some(selector) = usable_selector(rollout.plan).filter(|_| !servers.is_empty()) else { return Vec::new() };
    let (effect, operator) =
        if wants_servers(selector) { ("misses them", "Exists") } else { ("takes them for agents", "DoesNotExist") };

    let term = Requirement::new(CONTROL_PLANE, operator, []);
    let line = format!("- {}", text::flow(&term));
    let kept = selector.match_expressions.iter().filter(|old| old.key != MASTER && **old != term);
    let mut patch = json!({ "matchExpressions": kept.chain([&term]).collect::<Vec<_>>() });
    if selector.match_labels.contains_key(MASTER) {
        patch["matchLabels"] = json!({ MASTER: null });
    }
    let fix = Fix::spec("In spec.nodeSelector, replace the master term with", [line], json!({ "nodeSelector": patch }));
    let detail = format!("The selector tests {MASTER}, which these control-plane nodes lack, so the Plan {effect}.");
    vec![Finding::new(Reason::LegacyRoleLabel, detail).on(servers.iter().map(|node| node.name())).fix([fix])]
}
