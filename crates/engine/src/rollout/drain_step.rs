//! How far a node's Job has got with its drain.

use super::Rollout;
use super::rehearsal::Rehearsal;
use crate::Reason;
use crate::facts::NodeView;
use crate::model::{ContainerStatus, Job, Taint};

impl<'a> Rollout<'a> {
    pub fn rehearsal(&self) -> &Rehearsal {
        self.rehearsal.get_or_init(|| Rehearsal::of(self))
    }

    fn job_on(&self, node: &NodeView) -> Option<&'a Job> {
        self.jobs_by_node.get(node.name()).copied()
    }

    /// The drain step of the Job's latest pod.
    fn drain_step(&self, job: &Job) -> Option<&'a ContainerStatus> {
        self.facts.pods_of(job).pop()?.statuses().find(|step| step.name == "drain")
    }

    pub fn is_past_drain(&self, node: &NodeView) -> bool {
        let is_through = |job| self.drain_step(job).is_some_and(ContainerStatus::has_succeeded);
        self.job_on(node).is_some_and(|job| job.succeeded() || (job.failure().is_none() && is_through(job)))
    }

    /// Whether the node's drain has gone on for the grace, or until its Job failed.
    pub fn has_waited_in_drain(&self, node: &NodeView) -> bool {
        let Some(job) = self.job_on(node) else { return false };
        let has_begun =
            self.drain_step(job).is_some_and(|step| step.state.running.is_some() || step.state.terminated.is_some());
        let cordoned =
            node.spec.taints.iter().find(|taint| taint.key == Taint::CORDON).and_then(|taint| taint.time_added);
        let has_lasted = || self.has_lasted(Reason::DrainBlocked, None, cordoned.max(job.metadata.creation_timestamp));
        if job.failure().is_some() {
            has_begun || node.spec.unschedulable
        } else {
            has_begun && has_lasted() != Ok(false)
        }
    }
}
