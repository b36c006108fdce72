use planwatch_drain::Stall;

use crate::drains::findings::blocked;
use crate::report::catalogue::Severity;
use crate::report::finding::Finding;
use crate::rollout::base::Rollout;
use crate::rollout::stopping::slow_to_stop;
use crate::wording::remedies::Caller;

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let Some(drains) = rollout.rehearsed() else { return Vec::new() };
    let is_certain = |stall: &Stall| rollout.is_certain(stall);
    let caller = (!rollout.trial).then_some(Caller::Plan(rollout.plan));
    let mut findings = blocked(rollout.facts, drains, is_certain, caller);
    findings.extend(slow_to_stop(rollout, &drains.request.round));
    if rollout.is_looking_ahead() {
        // Nothing is blocked yet. The controller reports only what is certain to block the next version.
        findings.retain(|finding| finding.is_error() || !rollout.facts.options.watching);
        for finding in &mut findings {
            finding.severity = Severity::Warning;
        }
    }
    findings
}
