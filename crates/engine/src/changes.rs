//! What a change to the files does: the difference between two reports.

use std::collections::HashSet;

use serde::Serialize;

use crate::{Finding, PlanVerdict, Reason, Report, Severity};

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    /// The Plan, as `NAMESPACE/NAME`. `None` for the findings that belong to no Plan.
    pub plan: Option<String>,
    pub created: bool,
    pub nodes_gained: Vec<String>,
    pub nodes_lost: Vec<String>,
    pub findings_new: Vec<Changed>,
    pub findings_gone: Vec<Changed>,
}

/// A finding, on the nodes where it came or went.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Changed {
    pub reason: Reason,
    pub severity: Severity,
    pub nodes: Vec<String>,
}

/// One entry for each Plan that fares differently.
pub fn changes(before: &Report, after: &Report) -> Vec<Change> {
    let nothing = PlanVerdict::default();
    let plans = after.plans.iter().map(|new| {
        let found = before.plans.iter().find(|old| old.key() == new.key());
        let old = found.unwrap_or(&nothing);
        let (nodes_gained, nodes_lost) = (nodes_only_in(new, old), nodes_only_in(old, new));
        Change {
            plan: Some(new.key().to_string()),
            created: found.is_none(),
            nodes_gained,
            nodes_lost,
            ..between(&old.findings, &new.findings)
        }
    });
    let all = plans.chain([between(&before.findings, &after.findings)]);
    all.filter(|change| *change != Change { plan: change.plan.clone(), ..Change::default() }).collect()
}

fn between(old: &[Finding], new: &[Finding]) -> Change {
    Change { findings_new: only_in(new, old), findings_gone: only_in(old, new), ..Change::default() }
}

fn nodes_only_in(one: &PlanVerdict, other: &PlanVerdict) -> Vec<String> {
    let others: HashSet<&String> = other.nodes.iter().map(|node| &node.name).collect();
    one.nodes.iter().map(|node| &node.name).filter(|name| !others.contains(name)).cloned().collect()
}

fn only_in(one: &[Finding], other: &[Finding]) -> Vec<Changed> {
    let changed = one.iter().filter_map(|finding| {
        let alike = || other.iter().filter(|twin| (twin.reason, twin.severity) == (finding.reason, finding.severity));
        let nodes: Vec<String> =
            finding.nodes.iter().filter(|node| !alike().any(|twin| twin.names(node))).cloned().collect();
        let differs =
            !nodes.is_empty() || (finding.nodes.is_empty() && alike().all(|twin| twin.detail != finding.detail));
        differs.then_some(Changed { reason: finding.reason, severity: finding.severity, nodes })
    });
    changed.collect()
}
