use std::collections::BTreeSet;

use crate::facts::PodId;
use crate::rollout::Rollout;
use crate::rollout::rehearsal::NodeDrain;
use crate::{Finding, Reason, text};

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let (facts, drains) = (rollout.facts, &rollout.rehearsal().drains);
    let finding = |pods: fn(&NodeDrain) -> Vec<PodId>, words: fn(String) -> String| {
        let names: BTreeSet<String> = drains.iter().flat_map(pods).map(|id| facts.pods[id].workload_name()).collect();
        let nodes = drains.iter().filter(|drain| !pods(drain).is_empty()).map(|drain| facts.nodes[drain.node].name());
        let names = Some(text::some(&Vec::from_iter(names), 8)).filter(|names| !names.is_empty())?;
        Some(Finding::new(Reason::WorkloadOutage, words(names)).on(nodes))
    };
    let down = finding(
        |drain| drain.down.iter().map(|(id, _)| *id).collect(),
        |names| format!("The drain takes down every replica of {names}."),
    );
    let homeless = finding(
        |drain| drain.homeless.clone(),
        |names| format!("Pods of {names} have nowhere to go until their node is uncordoned."),
    );
    down.into_iter().chain(homeless).collect()
}
