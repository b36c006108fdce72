use crate::causes::node::misnamed;
use crate::fixes::leave_out::leave_out;
use crate::model::label::HOSTNAME;
use crate::rollout::{Rollout, by_pool};
use crate::{Finding, Reason, Severity};

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let faults = rollout.nodes().filter_map(|node| Some((misnamed(&node)?, node.view)));
    let mut findings = by_pool(faults, |why, pool| {
        let example = format!("{} has {HOSTNAME}={}", pool[0].name(), pool[0].hostname.unwrap_or_default());
        Finding::new(Reason::HostnameMismatch, why).quoting(&example).fix(leave_out(rollout, pool))
    });
    let nameless = rollout.selection.nameless.iter().map(|index| ((), &rollout.facts.nodes[*index]));
    findings.extend(by_pool(nameless, |(), _| {
        let detail = format!("The node has no {HOSTNAME} label, so SUC passes it over.");
        Finding::new(Reason::HostnameMismatch, detail).severity(Severity::Warning)
    }));
    findings
}
