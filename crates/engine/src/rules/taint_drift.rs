use std::collections::BTreeMap;

use crate::facts::Facts;
use crate::rollout::Rollout;
use crate::{Finding, Reason, text};

pub(super) fn check(facts: &Facts, _: &[Rollout]) -> Vec<Finding> {
    let mut peers: BTreeMap<Vec<&str>, BTreeMap<Vec<String>, Vec<&str>>> = BTreeMap::new();
    for node in &facts.nodes {
        let mut roles = node.roles();
        // Servers that joined before and after the label was renamed are still peers.
        roles.iter_mut().filter(|role| **role == "master").for_each(|role| *role = "control-plane");
        roles.sort_unstable();
        roles.dedup();
        if !roles.is_empty() {
            let lasting = node.spec.taints.iter().filter(|taint| taint.is_lasting());
            let mut taints: Vec<String> = lasting.map(ToString::to_string).collect();
            taints.sort_unstable();
            peers.entry(roles).or_default().entry(taints).or_default().push(node.name());
        }
    }

    let describe = |taints: &[String]| if taints.is_empty() { "no lasting taint".into() } else { text::list(taints) };
    let mut findings = Vec::new();
    for (roles, camps) in peers.iter().filter(|(_, camps)| camps.len() > 1) {
        let mut camps: Vec<(&Vec<String>, &Vec<&str>)> = camps.iter().collect();
        camps.sort_by_key(|(_, nodes)| std::cmp::Reverse(nodes.len()));
        let tie = camps[0].1.len() == camps[1].1.len();
        for (place, (taints, nodes)) in camps.iter().enumerate().skip(usize::from(!tie)) {
            let (own, theirs) = (describe(taints), describe(camps[usize::from(place == 0)].0));
            let detail = format!("The node has {own}, while other {} nodes have {theirs}.", roles.join("+"));
            findings.push(Finding::new(Reason::TaintDrift, detail).on(nodes.iter().copied()));
        }
    }
    findings
}
