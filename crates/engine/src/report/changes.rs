//! What a change to the files does: the difference between two reports.

use std::collections::{HashMap, HashSet};

use serde::Serialize;

use crate::distribution::Distribution;
use crate::model::Plan;
use crate::{Finding, NodeVerdict, PlanVerdict, Progress, Reason, Report, Severity, Snapshot};

const SELECTOR: &str = "spec.nodeSelector";

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    /// The Plan, as `NAMESPACE/NAME`. `None` for the findings that belong to no Plan.
    pub plan: Option<String>,
    pub created: bool,
    /// The upgrades that it sets off, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollout: Option<NewRollout>,
    pub nodes_gained: Vec<String>,
    pub nodes_lost: Vec<String>,
    pub findings_new: Vec<Changed>,
    pub findings_gone: Vec<Changed>,
    /// Those that are no longer raised only because they can no longer be judged.
    pub findings_not_checked: Vec<Changed>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct NewRollout {
    pub from: Vec<String>,
    pub to: Option<String>,
    /// How many nodes get a Job that they would not have got.
    pub nodes: usize,
    /// How many of those are drained.
    pub drained: usize,
    /// Whether the Job is known to restart its node.
    pub restarts: bool,
}

/// A finding, on the nodes where it came or went.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Changed {
    pub reason: Reason,
    pub severity: Severity,
    pub nodes: Vec<String>,
}

/// One entry for each Plan that fares differently. `edited` is what `after` was evaluated from.
pub fn changes(before: &Report, after: &Report, edited: &Snapshot) -> Vec<Change> {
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
        restarts: Distribution::of_plan(plan).is_some(),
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
        let differs =
            !nodes.is_empty() || (finding.nodes.is_empty() && alike.all(|twin| twin.detail != finding.detail));
        differs.then_some(Changed { reason: finding.reason, severity: finding.severity, nodes })
    });
    changed.collect()
}
