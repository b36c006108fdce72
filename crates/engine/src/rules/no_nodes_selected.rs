use serde_json::json;

use crate::model::Requirement;
use crate::rollout::{Rollout, usable_selector};
use crate::{Finding, Fix, Reason, Severity, text};

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let finding = |detail: String| Finding::new(Reason::NoNodesSelected, detail);
    if rollout.plan.spec.node_selector.is_none() {
        let fix = Fix::set("To select every node", "nodeSelector", json!({}));
        return vec![
            finding("The Plan has no nodeSelector, so it selects no node and reports Complete.".into()).fix([fix]),
        ];
    }
    let Some(selector) = usable_selector(rollout.plan).filter(|_| rollout.selection.selected.is_empty()) else {
        return Vec::new();
    };
    let terms = selector.terms();
    let quote = |terms: &[&Requirement]| text::list(terms.iter().map(|term| format!("`{term}`")));
    if let Some(clash) = contradiction(&terms) {
        return vec![finding(format!("No node can ever match all of {}.", quote(&clash)))];
    }
    let nodes = &rollout.facts.nodes;
    if nodes.is_empty() {
        return Vec::new();
    }
    let unmet: Vec<&Requirement> =
        terms.iter().filter(|term| !nodes.iter().any(|node| term.matches(&node.metadata.labels))).collect();
    let detail = if !rollout.selection.disabled.is_empty() {
        format!("Every node that the selector matches is labelled {}=disabled.", rollout.plan.hash_label())
    } else if !rollout.selection.nameless.is_empty() {
        "The nodes that the selector matches have no hostname label.".into()
    } else if unmet.is_empty() {
        format!("No node matches all of {}.", quote(&terms.iter().collect::<Vec<_>>()))
    } else {
        format!("No node matches {}.", quote(&unmet))
    };
    vec![finding(detail).severity(Severity::Info)]
}

/// The terms on one key that no value of that label satisfies together.
fn contradiction(terms: &[Requirement]) -> Option<Vec<&Requirement>> {
    terms.iter().find_map(|first| {
        // Rancher switches Plans off for a while with a term on this key.
        if first.key == "upgrade.cattle.io/disable" {
            return None;
        }
        let same: Vec<&Requirement> = terms.iter().filter(|term| term.key == first.key).collect();
        let listed = same.iter().flat_map(|term| &term.values).map(|value| Some(value.as_str()));
        let mut values = [None, Some("a value that no term can list")].into_iter().chain(listed);
        let satisfiable = values.any(|value| same.iter().all(|term| term.accepts(value)));
        drop(values);
        (!satisfiable).then_some(same)
    })
}
