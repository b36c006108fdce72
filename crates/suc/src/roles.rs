//! Selectors that go by the `master` label, which newer servers lack.

use crate::model::label::{CONTROL_PLANE, MASTER};
use planwatch_cluster::NodeView;

use crate::model::Selector;
use crate::selection::usable_selector;
use crate::state::PlanState;

pub fn wants_servers(selector: &Selector) -> bool {
    selector.terms().iter().any(|term| term.key == MASTER && term.requires_label())
}

/// The control-plane nodes without the `master` label that the selector tests, where the label decides their fate.
pub fn unlabelled_servers<'a>(state: &PlanState<'a>) -> Vec<&'a NodeView<'a>> {
    let Some(selector) = usable_selector(state.plan) else { return Vec::new() };
    let (legacy, mut rest): (Vec<_>, Vec<_>) = selector.terms().into_iter().partition(|term| term.key == MASTER);
    if legacy.is_empty() {
        return Vec::new();
    }
    // A selector that also rules on the new label, such as "neither master nor control-plane", is already right.
    // So is an agent Plan that keeps the servers out by any other term.
    if wants_servers(selector) {
        rest.retain(|term| term.key == CONTROL_PLANE);
    }
    let servers = state.facts.nodes.iter().filter(|node| node.is_control_plane() && !node.has_label(MASTER));
    servers.filter(|node| rest.iter().all(|term| term.matches(&node.metadata.labels))).collect()
}
