use std::collections::BTreeMap;

use jiff::SignedDuration;

use crate::causes::cause::{Aside, Cause};
use crate::fixes::old_jobs::{interruption, removal};
use crate::model::{Job, UpgradeJob};
use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;
use crate::rollout::base::Rollout;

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
        let fix = Fix::command(Purpose::DeleteStaleJobs, removal(facts, plan, &nodes)).with_cautions(caution);
        let drains = Aside(jobs.iter().any(|job| job.has_step("drain")));
        let finding = Finding::new(Cause::JobOfOldVersion { version: version.into(), wanted: plan.version(), drains })
            .on(nodes)
            .fix([fix]);
        Finding { urgent, settling: SETTLING, stalls: false, ..finding }
    };
    by_version.into_iter().map(finding).collect()
}
