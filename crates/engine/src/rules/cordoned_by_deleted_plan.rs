use planwatch_cluster::{Kind, NodeView, Scope};

use crate::causes::cause::Cause;
use crate::context::Context;
use crate::model::Taint;
use crate::report::edit::Edit;
use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;
use crate::rollout::base::Rollout;

pub(super) fn check(facts: &Context, _: &[Rollout]) -> Vec<Finding> {
    let is_idle = |node: &&NodeView| node.spec.unschedulable && !facts.holds_a_slot(node);
    if !facts.nodes.iter().any(|node| is_idle(&node)) {
        return Vec::new();
    }
    // A cluster need not run the controller, so it is no gap if this cannot be had.
    _ = facts
        .all(Kind::PlanReport, facts.only_namespace().map_or(Scope::Cluster, |only| Scope::Namespace(only.into())));
    let finding = |report: &crate::model::PlanReport| {
        let deletion = report.status.deletions.last()?;
        let is_recordoned = |taint: &Taint| taint.key == Taint::CORDON && taint.time_added > Some(deletion.deleted);
        let nodes = deletion.nodes_in_progress.iter().filter_map(|name| facts.node(name)).filter(is_idle);
        let nodes = nodes.filter(|node| !node.spec.taints.iter().any(is_recordoned));
        let names: Vec<String> = nodes.map(|node| node.name().into()).collect();
        let finding = Finding::new(Cause::CordonedByDeletedPlan { plan: report.metadata.key() });
        let finding = Some(finding.on(names.iter().map(String::as_str))).filter(|_| !names.is_empty())?;
        Some(finding.fix([Fix::edit(Purpose::Uncordon, Edit::Uncordon(names))]))
    };
    facts.reports().filter_map(finding).collect()
}
