use planwatch_suc::Selected;

use crate::causes::cause::Cause;
use crate::model::label;
use crate::report::edit::Edit;
use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;
use crate::rollout::base::Rollout;

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let name = rollout.plan.namespace();
    let namespace = rollout.ask(rollout.facts.namespace(name));
    let level = namespace.and_then(|namespace| namespace.metadata.label(label::POD_SECURITY));
    let Some(level) = level.filter(|level| matches!(*level, "baseline" | "restricted")) else { return Vec::new() };
    // The API server's own configuration can exempt a namespace, and only an admitted pod shows it.
    let newest = rollout.jobs.iter().max_by_key(|job| job.metadata.creation_timestamp);
    if newest.is_some_and(|job| job.succeeded() || !rollout.facts.pods_of(job).is_empty()) {
        return Vec::new();
    }
    let fix = Fix::edit(Purpose::AdmitUpgradePods, Edit::AllowPrivileged(name.into()));
    vec![
        Finding::new(Cause::PodSecurityLevel { namespace: name.into(), level: level.into() })
            .on(rollout.nodes().map(Selected::name))
            .fix([fix]),
    ]
}
