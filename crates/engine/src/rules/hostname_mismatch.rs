use crate::causes::cause::Cause;
use crate::causes::node::misnamed;
use crate::fixes::leave_out::leave_out;
use crate::report::catalogue::Severity;
use crate::report::finding::Finding;
use crate::rollout::base::{Rollout, by_pool};
use crate::wording::evidence;

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let faults = rollout.nodes().filter_map(|node| Some((misnamed(&node)?, node.view)));
    let mut findings = by_pool(faults, |why, pool| {
        Finding::new(why).quoting(&evidence::hostname(pool[0])).fix(leave_out(rollout, pool))
    });
    let nameless = rollout.selection.nameless.iter().map(|index| ((), &rollout.facts.nodes[*index]));
    findings.extend(by_pool(nameless, |(), _| Finding::new(Cause::NoHostname).severity(Severity::Warning)));
    findings
}
