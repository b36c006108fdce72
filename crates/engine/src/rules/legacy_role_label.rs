use serde_json::json;

use crate::model::label::{CONTROL_PLANE, MASTER};
use crate::model::{Requirement, Selector};
use crate::rollout::subject::{Subject, usable_selector};
use crate::world::NodeView;
use crate::{Finding, Fix, Reason, text};

fn wants_servers(selector: &Selector) -> bool {
    selector.terms().iter().any(|term| term.key == MASTER && term.requires_label())
}

/// The control-plane nodes without the `master` label that the selector tests, where the label decides their fate.
pub(super) fn unlabelled_servers<'a>(subject: &Subject<'a>) -> Vec<&'a NodeView<'a>> {
    let Some(selector) = usable_selector(subject.plan) else { return Vec::new() };
    let (legacy, mut rest): (Vec<_>, Vec<_>) = selector.terms().into_iter().partition(|term| term.key == MASTER);
    if legacy.is_empty() {
        return Vec::new();
    }
    // A selector that also rules on the new label, such as "neither master nor control-plane", is already right.
    // So is an agent Plan that keeps the servers out by any other term.
    if wants_servers(selector) {
        rest.retain(|term| term.key == CONTROL_PLANE);
    }
    let servers = subject.world.nodes.iter().filter(|node| node.is_control_plane() && !node.has_label(MASTER));
    servers.filter(|node| rest.iter().all(|term| term.matches(&node.metadata.labels))).collect()
}

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    let servers = unlabelled_servers(subject);
    let Some(selector) = usable_selector(subject.plan).filter(|_| !servers.is_empty()) else { return Vec::new() };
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
