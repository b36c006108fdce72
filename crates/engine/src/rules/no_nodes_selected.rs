use planwatch_suc::usable_selector;
use serde_json::json;

use crate::causes::cause::Cause;
use crate::model::Requirement;
use crate::report::catalogue::Severity;
use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;
use crate::rollout::base::Rollout;

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    if rollout.plan.spec.node_selector.is_none() {
        let fix = Fix::set(Purpose::SelectEveryNode, "nodeSelector", json!({}));
        return vec![Finding::new(Cause::NoSelector).fix([fix])];
    }
    let Some(selector) = usable_selector(rollout.plan).filter(|_| rollout.selection.selected.is_empty()) else {
        return Vec::new();
    };
    let terms = selector.terms();
    let written = |terms: &[&Requirement]| terms.iter().map(ToString::to_string).collect();
    if let Some(clash) = contradiction(&terms) {
        return vec![Finding::new(Cause::ContradictoryTerms { terms: written(&clash) })];
    }
    let nodes = &rollout.facts.nodes;
    if nodes.is_empty() {
        return Vec::new();
    }
    let unmet: Vec<&Requirement> =
        terms.iter().filter(|term| !nodes.iter().any(|node| term.matches(&node.metadata.labels))).collect();
    let cause = if !rollout.selection.disabled.is_empty() {
        Cause::AllDisabled { label: rollout.plan.hash_label() }
    } else if !rollout.selection.nameless.is_empty() {
        Cause::AllWithoutHostname
    } else if unmet.is_empty() {
        Cause::UnmatchedTerms { terms: written(&Vec::from_iter(&terms)), only_together: true }
    } else {
        Cause::UnmatchedTerms { terms: written(&unmet), only_together: false }
    };
    vec![Finding::new(cause).severity(Severity::Info)]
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
