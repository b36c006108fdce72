//! The fix that several rules share: a selector term that leaves a pool out of the Plan and keeps every other node.

use std::collections::BTreeSet;

use planwatch_cluster::{NodeView, text};
use serde_json::json;

use crate::model::{Requirement, label};
use crate::report::caution::Caution;
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;
use crate::rollout::base::Rollout;

/// A list of more hostnames than this is no fix that anyone would keep.
const MOST_HOSTNAMES: usize = 20;

pub(crate) fn leave_out(rollout: &Rollout, pool: &[&NodeView]) -> Option<Fix> {
    if rollout.trial || rollout.facts.is_draft() {
        return None;
    }
    let fix = with_term(rollout, by_label(rollout, pool).or_else(|| by_hostname(pool))?)?;
    Some(fix.with_cautions(strands(rollout, pool)))
}

/// The warning for a fix that passes over a server for which another Plan's `prepare` goes on waiting.
pub(crate) fn strands(rollout: &Rollout, pool: &[&NodeView]) -> Option<Caution> {
    let (plan, server) = (rollout.plan, pool.iter().find(|node| node.is_control_plane())?);
    let waiting = rollout.facts.plans_in(plan.namespace()).find(|other| other.waits_for() == Some(plan.name()))?;
    Some(Caution::StrandsPlan { server: server.name().into(), plan: waiting.name().into() })
}

pub(crate) fn with_term(rollout: &Rollout, term: Requirement) -> Option<Fix> {
    let line = format!("- {}", text::flow(&term));
    let mut terms = rollout.plan.spec.node_selector.as_ref()?.match_expressions.clone();
    terms.push(term);
    let spec = json!({ "nodeSelector": { "matchExpressions": terms } });
    Some(Fix::spec(Purpose::LeaveOut, [line], spec))
}

/// Prefers a role, then the operator's own labels, since those go on meaning the pool as nodes come and go.
fn by_label(rollout: &Rollout, pool: &[&NodeView]) -> Option<Requirement> {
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
    if pool.len() == rollout.selection.selected.len() {
        let terms = rollout.plan.spec.node_selector.as_ref()?.terms();
        keys.retain(|(_, key)| terms.iter().all(|term| term.key != **key));
    }
    keys.sort();
    // The pool is in the order of its indexes.
    let is_other = |index: &usize| {
        pool.binary_search_by_key(index, |node| node.index).is_err() && rollout.selection.position(*index).is_some()
    };
    // A label that every node has marks no pool, and its term would leave out each node that joins.
    let marks_the_pool = |excluded: &[&[usize]]| {
        !excluded.iter().copied().flatten().any(is_other)
            && excluded.iter().map(|nodes| nodes.len()).sum::<usize>() < rollout.facts.nodes.len()
    };
    keys.into_iter().find_map(|(_, key)| {
        let values: BTreeSet<&str> = pool.iter().map(|node| node.metadata.label(key)).collect::<Option<_>>()?;
        if marks_the_pool(&[&rollout.facts.labelled(key)]) {
            return Some(Requirement::new(key, "DoesNotExist", []));
        }
        let domains = (values.len() <= 3).then(|| rollout.facts.domains(key))?;
        let excluded: Vec<&[usize]> = values.iter().map(|value| &*domains[*value]).collect();
        marks_the_pool(&excluded).then(|| Requirement::new(key, "NotIn", values))
    })
}

fn by_hostname(pool: &[&NodeView]) -> Option<Requirement> {
    let hostnames: BTreeSet<&str> = pool.iter().filter_map(|node| node.hostname).collect();
    let exact = hostnames.len() <= MOST_HOSTNAMES && pool.iter().all(|node| !node.shares_hostname);
    exact.then(|| Requirement::new(label::HOSTNAME, "NotIn", hostnames))
}
