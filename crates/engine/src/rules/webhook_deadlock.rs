use planwatch_drain::deadlocks;

use crate::drains::webhooks::deadlocked;
use crate::model::{Labels, label};
use crate::report::catalogue::Severity;
use crate::report::finding::Finding;
use crate::rollout::base::Rollout;

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let (facts, plan) = (rollout.facts, rollout.plan);
    // After a rollout, the controller keeps reading webhooks only while a workload has not come back.
    let has_run = || rollout.span().is_some() && (!facts.options.watching || !rollout.survey().setbacks.is_empty());
    if plan.spec.drain.is_none() || !(rollout.rehearsed().is_some() || rollout.has_work() || has_run()) {
        return Vec::new();
    }
    let labels = [(label::CONTROLLER, "system-upgrade-controller"), (label::PLAN, &*plan.metadata.name)];
    let labels = Labels::from(labels.map(|(key, value)| (key.into(), value.into())));
    let rehearsal = rollout.rehearsed().map(|drains| &drains.rehearsal);
    let deadlocks = deadlocks(facts, rehearsal, Some((&plan.metadata.namespace, &labels)), &rollout.unknowns);
    let findings = deadlocks.iter().filter_map(|deadlock| {
        let finding = deadlocked(facts, deadlock);
        if rollout.is_looking_ahead() && deadlock.node.is_some() {
            return (deadlock.is_certain || !facts.options.watching).then(|| finding.severity(Severity::Warning));
        }
        Some(finding)
    });
    findings.collect()
}
