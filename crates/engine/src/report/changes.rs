//! What a change to the files does: the difference between two reports.

use std::collections::{HashMap, HashSet};

use planwatch_suc::Progress;

use crate::model::Plan;
use crate::objects::table::Objects;
use crate::report::change::{Change, Changed, NewRollout};
use crate::report::finding::Finding;
use crate::report::verdict::{NodeVerdict, PlanVerdict, Report};

const SELECTOR: &str = "spec.nodeSelector";

/// One entry for each Plan that fares differently. `edited` is what `after` was evaluated from.
pub fn changes(before: &Report, after: &Report, edited: &Objects) -> Vec<Change> {
    let nothing = PlanVerdict::default();
    let earlier: HashMap<_, _> = before.plans.iter().map(|old| (old.key(), old)).collect();
    let plans = after.plans.iter().map(|new| {
        let found = earlier.get(&new.key()).copied();
        let old = found.unwrap_or(&nothing);
        let plan = edited.plans.get(&new.key());
        let is_unknown = |field: &str| plan.is_none_or(|plan| plan.is_unrendered(field));
        let unselected = is_unknown(SELECTOR);
        let is_judged = |finding: &Finding| {
            !unselected
                && if finding.reason.needs_a_job() {
                    !new.nodes.iter().any(|node| finding.names(&node.name))
                } else {
                    !is_unknown(&finding.field)
                }
        };
        Change {
            plan: Some(new.key().to_string()),
            created: found.is_none(),
            rollout: plan.and_then(|plan| new_rollout(old, new, plan)),
            nodes_gained: nodes_only_in(new, old),
            nodes_lost: if unselected { Vec::new() } else { nodes_only_in(old, new) },
            ..between(&old.findings, &new.findings, is_judged)
        }
    });
    let all_selected = edited.plans.values().all(|plan| !plan.is_unrendered(SELECTOR));
    let all = plans.chain([between(&before.findings, &after.findings, |_| all_selected)]);
    all.filter(|change| *change != Change { plan: change.plan.clone(), ..Change::default() }).collect()
}

fn new_rollout(old: &PlanVerdict, new: &PlanVerdict, plan: &Plan) -> Option<NewRollout> {
    let is_left = |node: &&NodeVerdict| node.progress != Progress::Upgraded;
    let same_target = old.versions.target == new.versions.target;
    let due: HashSet<&String> =
        old.nodes.iter().filter(|node| same_target && is_left(node)).map(|node| &node.name).collect();
    let nodes = new.nodes.iter().filter(is_left).filter(|node| !due.contains(&node.name)).count();
    let from = match &old.versions.target {
        Some(target) if new.versions.current.is_empty() && !same_target => vec![target.clone()],
        _ => new.versions.outgoing(),
    };
    (nodes > 0).then(|| NewRollout {
        from,
        to: new.versions.target.clone(),
        nodes,
        drained: if plan.spec.drain.is_some() { nodes } else { 0 },
        restarts: plan.restarts_nodes(),
    })
}

fn between(old: &[Finding], new: &[Finding], is_judged: impl Fn(&Finding) -> bool) -> Change {
    let (judged, unjudged): (Vec<&Finding>, Vec<&Finding>) = old.iter().partition(|finding| is_judged(finding));
    Change {
        findings_new: only_in(new, old),
        findings_gone: only_in(judged, new),
        findings_not_checked: only_in(unjudged, new),
        ..Change::default()
    }
}

fn nodes_only_in(one: &PlanVerdict, other: &PlanVerdict) -> Vec<String> {
    let others: HashSet<&String> = other.nodes.iter().map(|node| &node.name).collect();
    one.nodes.iter().map(|node| &node.name).filter(|name| !others.contains(name)).cloned().collect()
}

fn only_in<'a>(one: impl IntoIterator<Item = &'a Finding>, other: &[Finding]) -> Vec<Changed> {
    let named: HashSet<_> =
        other.iter().flat_map(|twin| twin.nodes.iter().map(|node| (twin.reason, twin.severity, node))).collect();
    let changed = one.into_iter().filter_map(|finding| {
        let mut alike = other.iter().filter(|twin| (twin.reason, twin.severity) == (finding.reason, finding.severity));
        let is_named = |node: &String| named.contains(&(finding.reason, finding.severity, node));
        let nodes: Vec<String> = finding.nodes.iter().filter(|node| !is_named(node)).cloned().collect();
        let differs = !nodes.is_empty() || (finding.nodes.is_empty() && alike.all(|twin| twin.cause != finding.cause));
        differs.then_some(Changed { reason: finding.reason, severity: finding.severity, nodes })
    });
    changed.collect()
}
