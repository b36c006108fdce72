//! A Plan against every node, those that it leaves out included.

use planwatch_cluster::{Key, NodeView, text};
use planwatch_suc::{Progress, usable_selector};

use crate::context::Context;
use crate::explain::explanation::{Explanation, Fit, Why};
use crate::model::{Plan, label};
use crate::report::catalogue::Reason;
use crate::report::finding::Finding;
use crate::report::verdict::{PlanVerdict, Report};

pub(super) fn explain(facts: &Context, mut report: Report, key: &Key) -> Option<Explanation> {
    let plan = facts.plan(key);
    let verdict = report.plans.into_iter().find(|verdict| verdict.key() == *key)?;
    let about = findings_by_node(facts, &verdict);
    let fits = |plan| facts.nodes.iter().map(|node| fit(plan, &verdict, &about[node.index], node)).collect();
    let nodes = plan.map(fits).unwrap_or_default();
    let summary = format!(
        "selects {} of {}; {} blocked",
        verdict.counts.selected,
        text::count(facts.nodes.len(), "node"),
        verdict.counts.blocked
    );
    let unknown = plan.is_none_or(|plan| plan.is_unrendered("spec.nodeSelector"));
    let summary = if unknown { "its nodes are not known".into() } else { summary };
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
            return Fit { name, notes: vec!["The selector is not rendered.".into()], ..Fit::default() };
        }
        return Fit { name, fits: Some(false), reasons: left_out(plan, node), notes: Vec::new() };
    };
    let selected = &verdict.nodes[at];
    let why = |reason: &Reason| {
        let finding = findings.iter().find(|found| found.reason == *reason && (found.halts || found.names(&name)));
        Why::new(
            reason.name(),
            finding.map_or("The node has a passing taint while it is upgraded.", |found| &found.detail),
        )
    };
    let reasons: Vec<Why> = selected.blocked_by.iter().map(why).collect();
    let progress = match selected.progress {
        Progress::Pending => "Selected, and not upgraded yet.",
        Progress::Applying => "Selected, and holds a slot.",
        Progress::Upgraded => "Selected, and already upgraded.",
    };
    let fits = if reasons.is_empty() { selected.schedulable } else { Some(false) };
    Fit { name, fits, reasons, notes: vec![progress.into()] }
}

fn left_out(plan: &Plan, node: &NodeView) -> Vec<Why> {
    let Some(selector) = usable_selector(plan) else {
        return vec![Why::new("NodeSelectorMismatch", "The Plan has no usable nodeSelector, so it selects no node.")];
    };
    let unmet = selector.terms().into_iter().filter(|term| !term.matches(&node.metadata.labels));
    let mut reasons: Vec<Why> =
        unmet.map(|term| Why::new("NodeSelectorMismatch", format!("The node does not match `{term}`."))).collect();
    if node.metadata.label(&plan.hash_label()) == Some("disabled") {
        reasons.push(Why::new("Disabled", format!("The node is labelled {}=disabled.", plan.hash_label())));
    }
    if node.hostname.is_none() {
        reasons.push(Why::new(
            "HostnameMismatch",
            format!("The node has no {} label, so SUC passes it over.", label::HOSTNAME),
        ));
    }
    reasons
}
