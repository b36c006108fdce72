use std::collections::BTreeSet;

use super::leave_out::strands;
use crate::model::{Condition, Node, Toleration, untolerated};
use crate::rollout::subject::{Subject, by_pool};
use crate::{Finding, Fix, Reason, Severity, text};

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    let unsure = subject.plan.is_unrendered("spec.tolerations");
    let everything = [Toleration::exists("", "")];
    let tolerations = if unsure { &everything[..] } else { &subject.tolerations };
    let faults = subject.nodes().filter(|node| node.marked).filter_map(|node| {
        let why = why(&node, tolerations)?;
        (!subject.world.is_upgrading(node.name())).then_some(((node.is_upgraded(), why), node.view))
    });
    by_pool(faults, |(upgraded, why), pool| {
        let finding = Finding::new(Reason::NodeUnavailable, why);
        if upgraded {
            return finding.severity(Severity::Info);
        }
        let label = text::shell(&format!("{}=disabled", subject.plan.hash_label()));
        let skip = (pool.len() <= 10).then(|| {
            let nodes: Vec<String> = pool.iter().map(|node| text::shell(&format!("node/{}", node.name()))).collect();
            let command = format!("kubectl label --overwrite {} {label}", nodes.join(" "));
            Fix { caution: strands(subject, pool), ..Fix::command("To let the rollout go on without them", command) }
        });
        finding.fix(skip)
    })
}

/// Why the node cannot run a pod with these tolerations just now, in the node's own words.
pub(crate) fn why(node: &Node, tolerations: &[Toleration]) -> Option<String> {
    // The taints follow the condition by moments, and would change the message for the same cause.
    if let Some(ready) = node.not_ready() {
        return Some(format!("The node is not Ready: {}.", ready.quote()));
    }
    let taints = untolerated(&node.spec.taints, tolerations).filter(|taint| taint.is_lifecycle());
    let taints: BTreeSet<String> = taints.map(ToString::to_string).collect();
    if taints.is_empty() {
        return None;
    }
    let taints = text::list(taints);
    let is_trouble =
        |condition: &&Condition| condition.kind.ends_with("Pressure") || condition.kind == "NetworkUnavailable";
    let conditions = text::list(node.status.conditions.iter().filter(is_trouble).map(Condition::quote));
    let reports = if conditions.is_empty() { String::new() } else { format!(" It reports {conditions}.") };
    Some(format!("The node takes no new pod while it has the taint {taints}.{reports}"))
}
