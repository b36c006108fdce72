use crate::drains::findings::lost_pods;
use crate::report::finding::Finding;
use crate::rollout::base::Rollout;

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let drains = rollout.rehearsed().filter(|_| !(rollout.is_looking_ahead() && rollout.facts.options.watching));
    drains.map(|drains| lost_pods(rollout.facts, &drains.rehearsal)).unwrap_or_default()
}
