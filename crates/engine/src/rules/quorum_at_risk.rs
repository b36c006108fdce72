use crate::distribution::{Distribution, Release};
use crate::model::label;
use crate::rollout::quorum::{restarts_nodes, risk};
use crate::rollout::{Rollout, Selected};
use crate::{Finding, Fix, Reason, Severity, text};

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let (facts, plan) = (rollout.facts, rollout.plan);
    let is_judged = !rollout.is_of_one_pool && !plan.is_unrendered("spec.concurrency");
    let Some(risk) = is_judged.then(|| risk(facts, plan, &[])).flatten() else { return Vec::new() };
    // The upgrade images restart nothing on a node that already has their binary.
    let target = Release::installed_by(plan);
    let changes = |node: &Selected| node.has_label(label::ETCD) && (target.is_none() || node.kubelet != target);
    let is_certain = Distribution::of_plan(plan).is_some()
        && risk.own.min(rollout.remaining().filter(changes).count()) > risk.spare();
    let (subject, severity) = if is_certain {
        ("The rollout", Severity::Error)
    } else if restarts_nodes(plan) {
        ("The rollout", Severity::Warning)
    } else {
        ("If its image restarts a node, the rollout", Severity::Info)
    };
    let restore = (!risk.down.is_empty())
        .then(|| Fix::advice(format!("Bring {} back before the rollout goes on", text::some(&risk.down, 3))));
    let safe = risk.spare().saturating_sub(risk.down.len());
    let fewer = (1..risk.own).contains(&safe).then(|| Fix::set("To restart fewer at once", "concurrency", safe));
    let apart = (!risk.beside.is_empty())
        .then(|| Fix::advice("Give the Plans windows that do not overlap, or change one of them at a time"));
    // The members that are done stay named, so that the message does not change as the rollout goes on.
    let members = facts.labelled(label::ETCD);
    let members = members.iter().filter_map(|index| rollout.selection.position(*index));
    let finding = Finding::new(Reason::QuorumAtRisk, format!("{subject} {}", risk.words())).severity(severity);
    let finding = Finding { urgent: risk.own > risk.spare(), stalls: false, ..finding };
    vec![
        finding
            .on(members.map(|place| rollout.node_at(place).name()))
            .fix([restore, fewer, apart].into_iter().flatten()),
    ]
}
