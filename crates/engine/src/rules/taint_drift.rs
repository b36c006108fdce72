use std::collections::BTreeMap;

use crate::causes::cause::Cause;
use crate::context::Context;
use crate::report::finding::Finding;
use crate::rollout::base::Rollout;

pub(super) fn check(facts: &Context, _: &[Rollout]) -> Vec<Finding> {
    let mut peers: BTreeMap<Vec<&str>, BTreeMap<Vec<String>, Vec<&str>>> = BTreeMap::new();
    for node in &facts.nodes {
        let roles = node.roles();
        if !roles.is_empty() {
            let lasting = node.spec.taints.iter().filter(|taint| taint.is_lasting());
            let mut taints: Vec<String> = lasting.map(ToString::to_string).collect();
            taints.sort_unstable();
            peers.entry(roles).or_default().entry(taints).or_default().push(node.name());
        }
    }

    let mut findings = Vec::new();
    for (roles, camps) in peers.iter().filter(|(_, camps)| camps.len() > 1) {
        let mut camps: Vec<(&Vec<String>, &Vec<&str>)> = camps.iter().collect();
        camps.sort_by_key(|(_, nodes)| std::cmp::Reverse(nodes.len()));
        let tie = camps[0].1.len() == camps[1].1.len();
        for (place, (taints, nodes)) in camps.iter().enumerate().skip(usize::from(!tie)) {
            let (taints, usual) = ((*taints).clone(), camps[usize::from(place == 0)].0.clone());
            let roles = roles.iter().map(ToString::to_string).collect();
            findings.push(Finding::new(Cause::TaintsDiffer { roles, taints, usual }).on(nodes.iter().copied()));
        }
    }
    findings
}
