use std::collections::BTreeMap;

use jiff::SignedDuration;

use crate::fixes::old_jobs::{interruption, removal};
use crate::model::Job;
use crate::rollout::Rollout;
use crate::{Finding, Fix, Reason};

/// SUC deletes the Job when its status next changes, which often happens within seconds.
const SETTLING: SignedDuration = SignedDuration::from_secs(10);

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let (facts, plan) = (rollout.facts, rollout.plan);
    // A patch that changes the version comes with the command that deletes the Jobs.
    if rollout.trial || plan.unapplied {
        return Vec::new();
    }
    let mut by_version: BTreeMap<&str, Vec<&Job>> = BTreeMap::new();
    for job in facts.unfinished_jobs_of(plan).filter(|job| job.is_stale(plan)) {
        by_version.entry(job.version()).or_default().push(job);
    }
    let finding = |(version, jobs): (&str, Vec<&Job>)| {
        let nodes: Vec<&str> = jobs.iter().map(|job| job.node()).collect();
        let caution = interruption(facts, &jobs);
        let urgent = caution.is_none();
        let fix =
            Fix { caution, ..Fix::command("To delete those Jobs and their cordons", removal(facts, plan, &nodes)) };
        let detail = format!(
            "A Job of version {version} has not finished, and the Plan now has {}. That Job can still {}install {version}.",
            plan.version(),
            if jobs.iter().any(|job| job.has_step("drain")) { "drain the node and " } else { "" },
        );
        let finding = Finding::new(Reason::StaleJob, detail).on(nodes).fix([fix]);
        Finding { urgent, settling: SETTLING, stalls: false, ..finding }
    };
    by_version.into_iter().map(finding).collect()
}
