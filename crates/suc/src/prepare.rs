//! Who waits in the `prepare` step of a k3s or RKE2 image.

use std::collections::HashSet;

use crate::model::{Job, UpgradeJob};
use crate::selection::Selected;
use crate::state::PlanState;

/// The nodes whose upgrade is still to get through `prepare`.
pub fn waiting<'a>(state: &PlanState<'a>) -> impl Iterator<Item = Selected<'a>> + use<'a> {
    let is_through = |job: &&&Job| {
        let pods = state.facts.pods_of(job);
        let mut steps = pods.iter().filter(|pod| pod.is_live()).flat_map(|pod| pod.statuses());
        job.succeeded() || steps.any(|step| step.name == "prepare" && step.has_succeeded())
    };
    let through: HashSet<&str> = state.jobs.iter().filter(is_through).map(|job| job.node()).collect();
    state.remaining().filter(move |node| !through.contains(node.name()))
}
