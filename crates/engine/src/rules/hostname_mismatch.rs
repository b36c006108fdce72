use super::leave_out::leave_out;
use crate::model::label::HOSTNAME;
use crate::rollout::subject::{Subject, by_pool};
use crate::world::NodeView;
use crate::{Finding, Reason, Severity};

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    let faults = subject.nodes().filter_map(|node| Some((why(&node)?, node.view)));
    let mut findings = by_pool(faults, |why, pool| {
        let example = format!("{} has {HOSTNAME}={}", pool[0].name(), pool[0].hostname.unwrap_or_default());
        Finding::new(Reason::HostnameMismatch, why).quoting(&example).fix(leave_out(subject, pool))
    });
    let nameless = subject.selection.nameless.iter().map(|index| ((), &subject.world.nodes[*index]));
    findings.extend(by_pool(nameless, |(), _| {
        let detail = format!("The node has no {HOSTNAME} label, so SUC passes it over.");
        Finding::new(Reason::HostnameMismatch, detail).severity(Severity::Warning)
    }));
    findings
}

pub(crate) fn why(node: &NodeView) -> Option<&'static str> {
    if node.shares_hostname {
        return Some("Another node has the same kubernetes.io/hostname label, so SUC cannot tell them apart.");
    }
    node.misnamed.then_some(
        "The node's name is not its kubernetes.io/hostname label, so SUC deletes each Job that it makes for it.",
    )
}
