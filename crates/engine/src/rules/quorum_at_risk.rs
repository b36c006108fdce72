use crate::model::label;
use crate::rollout::Rollout;
use crate::rollout::quorum::{restarts_nodes, risk};
use crate::{Finding, Fix, Reason, Severity, text};

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let (facts, plan) = (rollout.facts, rollout.plan);
    let is_judged = !rollout.is_of_one_pool && !plan.is_unrendered("spec.concurrency");
    let Some(risk) = is_judged.then(|| risk(facts, plan, &[])).flatten() else { return Vec::new() };
    let (subject, severity) = if restarts_nodes(plan) {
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
    let finding = Finding { urgent: risk.own > risk.spare(), ..finding };
    vec![
        finding
            .on(members.map(|place| rollout.node_at(place).name()))
            .fix([restore, fewer, apart].into_iter().flatten()),
    ]
}
