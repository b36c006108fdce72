//! The unfinished Job of a Plan's earlier version. SUC deletes it only when that Job next changes, and until then its
//! pod keeps the new one off the node.

use super::placement::once_overdue;
use crate::causes::pull;
use crate::fixes::namespace_flag;
use crate::model::{Job, Pod, label};
use crate::rollout::Rollout;
use crate::{Finding, Fix, Reason, text};

/// None unless `holder` is such a pod, and has not begun to upgrade the node, so that deleting it is safe.
pub(super) fn in_the_way(rollout: &Rollout, job: &Job, holder: &Pod) -> Option<Finding> {
    let (plan, meta) = (rollout.plan, &holder.metadata);
    let is_superseded = meta.label(&plan.hash_label())? != plan.hash()? && meta.namespace == plan.namespace();
    let has_begun = holder.status.container_statuses.iter().any(|status| status.state.waiting.is_none());
    if !is_superseded || has_begun || meta.is_deleting() {
        return None;
    }
    if meta.label(label::VERSION).is_some_and(|version| version != plan.version()) {
        return Some(Finding::new(
            Reason::StaleJob,
            "The pod waits until the Job of the Plan's earlier version is gone.",
        ));
    }
    let old = text::shell(&format!("job/{}", meta.controller()?.name));
    let command = format!("kubectl{} delete {old}", namespace_flag(plan));
    let finding = |reason, why: &str| {
        let detail = format!("The pod waits for the Job of the Plan's earlier spec, which {why}.");
        let fix = Fix::command("SUC leaves that Job until its deadline. To let the new one start", command.clone());
        Finding::new(reason, detail).fix([fix])
    };
    if holder.statuses().any(|status| pull::failure(status).is_some()) {
        return Some(finding(Reason::ImagePullFailed, "cannot pull its image"));
    }
    let wait = finding(Reason::ExclusiveWait, "has not reached its upgrade step");
    once_overdue(rollout, job, job.metadata.creation_timestamp, wait.clone()).or(Some(wait))
}
