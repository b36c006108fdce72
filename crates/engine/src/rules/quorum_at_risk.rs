use planwatch_suc::{Selected, risk};

use crate::causes::cause::Cause;
use crate::model::label;
use crate::report::catalogue::Severity;
use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;
use crate::rollout::base::Rollout;

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let (facts, plan) = (rollout.facts, rollout.plan);
    let is_judged = !rollout.is_of_one_pool && !plan.is_unrendered("spec.concurrency");
    let Some(risk) = is_judged.then(|| risk(facts, plan, &[])).flatten() else { return Vec::new() };
    // The upgrade images restart nothing on a node that already has their binary.
    let target = plan.installs();
    let changes = |node: &Selected| node.has_label(label::ETCD) && (target.is_none() || node.kubelet != target);
    let is_certain =
        plan.distribution().is_some() && risk.own.min(rollout.remaining().filter(changes).count()) > risk.spare();
    let severity = if is_certain {
        Severity::Error
    } else if plan.restarts_nodes() {
        Severity::Warning
    } else {
        Severity::Info
    };
    let restore = (!risk.down.is_empty()).then(|| Fix::advice(Purpose::RestoreMembers { nodes: risk.down.clone() }));
    let safe = risk.spare().saturating_sub(risk.down.len());
    let fewer = (1..risk.own).contains(&safe).then(|| Fix::set(Purpose::RestartFewer, "concurrency", safe));
    let apart = (!risk.beside.is_empty()).then(|| Fix::advice(Purpose::SeparateWindows));
    // The members that are done stay named, so that the message does not change as the rollout goes on.
    let members = facts.labelled(label::ETCD);
    let members = members.iter().filter_map(|index| rollout.selection.position(*index));
    let urgent = risk.own > risk.spare();
    let finding = Finding::new(Cause::QuorumAtRisk { risk, restarts_for_certain: plan.restarts_nodes() });
    let finding = Finding { severity, urgent, stalls: false, ..finding };
    vec![
        finding
            .on(members.map(|place| rollout.node_at(place).name()))
            .fix([restore, fewer, apart].into_iter().flatten()),
    ]
}
