use planwatch_cluster::text;
use planwatch_suc::{is_warning_of_suc, owed_move};

use crate::causes::cause::Cause;
use crate::model::{UpgradeJob, label};
use crate::report::catalogue::Reason;
use crate::report::caution::Caution;
use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;
use crate::rollout::base::Rollout;

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let (facts, plan) = (rollout.facts, rollout.plan);
    // SUC owes nothing to a Plan that it has not been given.
    let is_stored = !plan.unapplied && !rollout.trial && !plan.metadata.uid.is_empty() && !plan.metadata.is_deleting();
    let Some(owed) = is_stored.then(|| owed_move(rollout)).flatten() else { return Vec::new() };
    if rollout.ask(rollout.has_lasted(Reason::RolloutStalled, None, owed.since)) != Some(true) {
        return Vec::new();
    }
    let events = facts.events_of(&plan.metadata);
    let warning = events.iter().rfind(|event| is_warning_of_suc(event) && event.time() >= owed.since);
    let evidence = warning.map(|event| format!("{}: {}", event.reason, event.message)).unwrap_or_default();

    let (namespace, pods) =
        (text::shell(plan.namespace()), text::shell(&format!("{},!{}", label::CONTROLLER, label::PLAN)));
    let log = Fix::command(Purpose::ReadSucLog, format!("kubectl -n {namespace} logs -l {pods} --tail=50"));
    let restart = Fix::command(Purpose::RestartSuc, format!("kubectl -n {namespace} delete pods -l {pods}"))
        .with_cautions([Caution::RestartRetries]);
    let is_moving = rollout.jobs.iter().any(|job| !job.is_paused() && !job.succeeded() && job.failure().is_none());
    let finding = Finding::new(Cause::SucOwes { what: owed.what }).quoting(&evidence).fix([log, restart]);
    vec![Finding { halts: !is_moving, timed_on: vec![owed.identity], ..finding }.on(owed.node)]
}
