use std::collections::BTreeMap;

use crate::causes::drain::{detail, evidence, fixes, severity};
use crate::rollout::Rollout;
use crate::rollout::rehearsal::Stall;
use crate::{Finding, Reason};

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let facts = rollout.facts;
    let mut causes: BTreeMap<String, Vec<&Stall>> = BTreeMap::new();
    for stall in &rollout.rehearsal().stalls {
        causes.entry(detail(rollout, stall)).or_default().push(stall);
    }
    let finding = |(detail, stalls): (String, Vec<&Stall>)| {
        Finding::new(Reason::DrainBlocked, detail)
            .severity(severity(rollout, stalls[0]))
            .on(stalls.iter().map(|stall| facts.nodes[stall.node].name()))
            .quoting(&evidence(facts, &stalls))
            .fix(fixes(rollout, &stalls))
    };
    causes.into_iter().map(finding).collect()
}
