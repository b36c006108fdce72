//! A Plan against every node, those that it leaves out included.

use planwatch_cluster::{Key, NodeView};
use planwatch_suc::usable_selector;

use crate::context::Context;
use crate::explain::explanation::{Explanation, Fit, Why};
use crate::explain::remarks::Remark;
use crate::model::Plan;
use crate::report::catalogue::Reason;
use crate::report::finding::Finding;
use crate::report::verdict::{PlanVerdict, Report};
use crate::wording::explain;

pub(super) fn explain(facts: &Context, mut report: Report, key: &Key) -> Option<Explanation> {
    let plan = facts.plan(key);
    let verdict = report.plans.into_iter().find(|verdict| verdict.key() == *key)?;
    let about = findings_by_node(facts, &verdict);
    let fits = |plan| facts.nodes.iter().map(|node| fit(plan, &verdict, &about[node.index], node)).collect();
    let nodes = plan.map(fits).unwrap_or_default();
    let is_known = plan.is_some_and(|plan| !plan.is_unrendered("spec.nodeSelector"));
    let summary = explain::plan_summary(is_known.then_some(&verdict.counts), facts.nodes.len());
    report.not_checked.retain(|entry| entry.plan.as_ref().is_none_or(|plan| *plan == key.to_string()));
    let drift = report.findings.into_iter().filter(|finding| finding.reason == Reason::TaintDrift);
    let findings = verdict.findings.into_iter().chain(drift).collect();
    Some(Explanation {
        summary,
        nodes,
        jobs: verdict.jobs,
        findings,
        not_checked: report.not_checked,
        ..Explanation::default()
    })
}

/// There may be as many findings as nodes, so each node is spared a search through them all.
fn findings_by_node<'v>(facts: &Context, verdict: &'v PlanVerdict) -> Vec<Vec<&'v Finding>> {
    let mut about = vec![Vec::new(); facts.nodes.len()];
    for found in &verdict.findings {
        let all = facts.nodes.iter().take_while(|_| found.halts);
        for node in all.chain(found.nodes.iter().filter_map(|name| facts.node(name))) {
            about[node.index].push(found);
        }
    }
    about
}

/// Whether the Plan selects the node and can upgrade it. `findings` has at least those that bear on the node.
pub(super) fn fit(plan: &Plan, verdict: &PlanVerdict, findings: &[&Finding], node: &NodeView) -> Fit {
    let name = node.name().to_owned();
    let Ok(at) = verdict.nodes.binary_search_by(|selected| selected.name.cmp(&name)) else {
        if plan.is_unrendered("spec.nodeSelector") {
            return Fit { name, notes: vec![Remark::UnrenderedSelector.to_string()], ..Fit::default() };
        }
        return Fit { name, fits: Some(false), reasons: left_out(plan, node), notes: Vec::new() };
    };
    let selected = &verdict.nodes[at];
    let why = |reason: &Reason| {
        let finding = findings.iter().find(|found| found.reason == *reason && (found.halts || found.names(&name)));
        Why::new(
            reason.name(),
            finding.map_or_else(|| Remark::TaintedByUpgrade.to_string(), |found| found.detail.clone()),
        )
    };
    let reasons: Vec<Why> = selected.blocked_by.iter().map(why).collect();
    let fits = if reasons.is_empty() { selected.schedulable } else { Some(false) };
    Fit { name, fits, reasons, notes: vec![Remark::Selected(selected.progress).to_string()] }
}

fn left_out(plan: &Plan, node: &NodeView) -> Vec<Why> {
    let Some(selector) = usable_selector(plan) else {
        return vec![Why::new("NodeSelectorMismatch", Remark::NoSelector)];
    };
    let unmet = selector.terms().into_iter().filter(|term| !term.matches(&node.metadata.labels));
    let mut reasons: Vec<Why> =
        unmet.map(|term| Why::new("NodeSelectorMismatch", Remark::UnmetTerm(term.to_string()))).collect();
    if node.metadata.label(&plan.hash_label()) == Some("disabled") {
        reasons.push(Why::new("Disabled", Remark::Disabled(plan.hash_label())));
    }
    if node.hostname.is_none() {
        reasons.push(Why::new("HostnameMismatch", Remark::NoHostname));
    }
    reasons
}
