//! The unfinished Job of a Plan's earlier version. SUC deletes it only when that Job next changes, and until then its
//! pod keeps the new one off the node.

use planwatch_cluster::text;

use crate::causes::cause::Cause;
use crate::causes::pull;
use crate::fixes::commands::namespace_flag;
use crate::jobs::overdue::once_overdue;
use crate::model::{Job, Pod, label};
use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;
use crate::rollout::base::Rollout;

/// None unless `holder` is such a pod, and has not begun to upgrade the node, so that deleting it is safe.
pub(super) fn in_the_way(rollout: &Rollout, job: &Job, holder: &Pod) -> Option<Finding> {
    let (plan, meta) = (rollout.plan, &holder.metadata);
    let is_superseded = meta.label(&plan.hash_label())? != plan.hash()? && meta.namespace == plan.namespace();
    let has_begun = holder.status.container_statuses.iter().any(|status| status.state.waiting.is_none());
    if !is_superseded || has_begun || meta.is_deleting() {
        return None;
    }
    if meta.label(label::VERSION).is_some_and(|version| version != plan.version()) {
        return Some(Finding::new(Cause::WaitsForOldVersion));
    }
    let old = text::shell(&format!("job/{}", meta.controller()?.name));
    let command = format!("kubectl{} delete {old}", namespace_flag(plan));
    let finding = |cause| {
        let fix = Fix::command(Purpose::DeleteEarlierJob, command.clone());
        Finding::new(cause).fix([fix])
    };
    if holder.statuses().any(|status| pull::failure(status).is_some()) {
        return Some(finding(Cause::EarlierJobCannotPull));
    }
    let wait = finding(Cause::WaitsForEarlierJob);
    once_overdue(rollout, job, job.metadata.creation_timestamp, wait.clone()).or(Some(wait))
}
