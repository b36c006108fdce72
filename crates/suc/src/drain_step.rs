//! How far a node's Job has got: through its drain.

use jiff::{SignedDuration, Timestamp};
use planwatch_cluster::{Clock, NodeView};

use crate::model::{ContainerStatus, Job, Taint};
use crate::state::PlanState;

/// How long an operator may hold a drain whose Job has no earlier deadline. Rebuilding a volume outlasts the grace.
const PATIENCE: SignedDuration = SignedDuration::from_mins(30);

impl<'a> PlanState<'a> {
    /// The drain step of the Job's latest pod.
    pub fn drain_step(&self, job: &Job) -> Option<&'a ContainerStatus> {
        self.facts.pods_of(job).pop()?.statuses().find(|step| step.name == "drain")
    }

    pub fn is_past_drain(&self, node: &NodeView) -> bool {
        let is_through = |job| self.drain_step(job).is_some_and(ContainerStatus::has_succeeded);
        self.job_on(node.name()).is_some_and(|job| job.succeeded() || (job.failure().is_none() && is_through(job)))
    }

    /// Whether the node's drain has used up its Job's deadline, or any time that an operator can be given.
    pub fn is_overdue_in_drain(&self, node: &NodeView) -> bool {
        let Some(job) = self.job_on(node.name()).filter(|_| node.spec.unschedulable) else { return false };
        if let Some(failure) = job.failure() {
            return failure.reason == "DeadlineExceeded";
        }
        let is_running = self.drain_step(job).is_some_and(|step| step.state.running.is_some());
        let started = drain_start(job, node).filter(|_| is_running);
        self.facts.clock != Clock::Nobody && started.is_some_and(|since| self.facts.is_older(since, PATIENCE))
    }
}

pub fn drain_start(job: &Job, node: &NodeView) -> Option<Timestamp> {
    let cordoned = node.spec.taints.iter().find(|taint| taint.key == Taint::CORDON).and_then(|taint| taint.time_added);
    cordoned.max(job.metadata.creation_timestamp)
}
