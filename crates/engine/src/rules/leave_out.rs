//! The fix that several rules share: a selector term that leaves a pool out of the Plan and keeps every other node.

use std::collections::BTreeSet;

use serde_json::json;

use crate::model::{Requirement, label};
use crate::rollout::subject::Subject;
use crate::world::NodeView;
use crate::{Fix, text};

/// A list of more hostnames than this is no fix that anyone would keep.
const MOST_HOSTNAMES: usize = 20;

pub(super) fn leave_out(subject: &Subject, pool: &[&NodeView]) -> Option<Fix> {
    if subject.trial {
        return None;
    }
    let fix = with_term(subject, by_label(subject, pool).or_else(|| by_hostname(pool))?)?;
    Some(Fix { caution: strands(subject, pool), ..fix })
}

/// The warning for a fix that passes over a server for which another Plan's `prepare` goes on waiting.
pub(super) fn strands(subject: &Subject, pool: &[&NodeView]) -> Option<String> {
    let (plan, mut others) = (subject.plan, subject.world.snapshot.plans.values());
    let waiting =
        others.find(|other| other.namespace() == plan.namespace() && other.waits_for() == Some(plan.name()))?;
    let server = pool.iter().find(|node| node.is_control_plane())?;
    Some(format!(
        "If {} is left out, Plan {} waits until that node is upgraded by hand or deleted.",
        server.name(),
        waiting.name()
    ))
}

pub(super) fn with_term(subject: &Subject, term: Requirement) -> Option<Fix> {
    let line = format!("- {}", text::flow(&term));
    let mut terms = subject.plan.spec.node_selector.as_ref()?.match_expressions.clone();
    terms.push(term);
    let spec = json!({ "nodeSelector": { "matchExpressions": terms } });
    Some(Fix::spec("To leave them out, add to spec.nodeSelector.matchExpressions", [line], spec))
}

/// Prefers a role, then the operator's own labels, since those go on meaning the pool as nodes come and go.
fn by_label(subject: &Subject, pool: &[&NodeView]) -> Option<Requirement> {
    let first = pool.first()?;
    let rank = |key: &str| match key {
        _ if key.starts_with(label::ROLE) => Some(0),
        label::OS if first.windows => Some(2),
        _ if key.contains("kubernetes.io/") || key.starts_with(label::HASH) || key.ends_with("/hostname") => None,
        _ if key.ends_with("-ip") => None,
        _ => Some(1),
    };
    let mut keys: Vec<(u8, &String)> = first.metadata.labels.keys().filter_map(|key| Some((rank(key)?, key))).collect();
    // When the pool is all that the Plan selects, a term on one of the selector's own keys would contradict it.
    if pool.len() == subject.selection.selected.len() {
        let terms = subject.plan.spec.node_selector.as_ref()?.terms();
        keys.retain(|(_, key)| terms.iter().all(|term| term.key != **key));
    }
    keys.sort();
    // A term of either form excludes only nodes that have its label. The pool is in the order of its indexes.
    let keeps_the_rest = |term: &Requirement| {
        let is_other = |index: &&usize| {
            pool.binary_search_by_key(*index, |node| node.index).is_err()
                && subject.selection.position(**index).is_some()
        };
        subject
            .world
            .labelled(&term.key)
            .iter()
            .filter(is_other)
            .all(|index| term.matches(&subject.world.nodes[*index].metadata.labels))
    };
    keys.into_iter().find_map(|(_, key)| {
        let values: BTreeSet<&str> = pool.iter().map(|node| node.metadata.label(key)).collect::<Option<_>>()?;
        let absent = Requirement::new(key, "DoesNotExist", []);
        let other = (values.len() <= 3).then(|| Requirement::new(key, "NotIn", values));
        // A label that every node has marks no pool, and its term would leave out each node that joins.
        let keeps_any = |term: &Requirement| subject.world.nodes.iter().any(|node| term.matches(&node.metadata.labels));
        [absent].into_iter().chain(other).find(|term| keeps_the_rest(term) && keeps_any(term))
    })
}

fn by_hostname(pool: &[&NodeView]) -> Option<Requirement> {
    let hostnames: BTreeSet<&str> = pool.iter().filter_map(|node| node.hostname).collect();
    let exact = hostnames.len() <= MOST_HOSTNAMES && pool.iter().all(|node| !node.shares_hostname);
    exact.then(|| Requirement::new(label::HOSTNAME, "NotIn", hostnames))
}
