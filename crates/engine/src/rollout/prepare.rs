//! Who waits in the `prepare` step of a k3s or RKE2 image.

use std::collections::HashSet;

use super::{Rollout, Selected};
use crate::model::Job;
use crate::{Finding, Reason};

pub(crate) fn finding(rollout: &Rollout, detail: String) -> Finding {
    Finding::new(Reason::PrepareBlocked, detail).on(waiting(rollout).map(Selected::name))
}

/// The nodes whose upgrade is still to get through `prepare`.
pub(crate) fn waiting<'a>(rollout: &Rollout<'a>) -> impl Iterator<Item = Selected<'a>> + use<'a> {
    let is_through = |job: &&&Job| {
        let pods = rollout.facts.pods_of(job);
        let mut steps = pods.iter().filter(|pod| pod.is_live()).flat_map(|pod| pod.statuses());
        job.succeeded() || steps.any(|step| step.name == "prepare" && step.has_succeeded())
    };
    let through: HashSet<&str> = rollout.jobs.iter().filter(is_through).map(|job| job.node()).collect();
    rollout.remaining().filter(move |node| !through.contains(node.name()))
}
