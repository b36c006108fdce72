//! How far a node's Job has got: onto its node, and through its drain.

use jiff::{SignedDuration, Timestamp};

use super::rehearsal::Rehearsal;
use super::{Rollout, Selected};
use crate::facts::{Clock, NodeView};
use crate::model::{ContainerStatus, Job, Taint};
use crate::{Finding, Reason};

/// How long an operator may hold a drain whose Job has no earlier deadline. Rebuilding a volume outlasts the grace.
const PATIENCE: SignedDuration = SignedDuration::from_mins(30);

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

    /// Whether a finding on this node has come too late for this version: a taint bars no pod that is there already.
    pub fn has_escaped(&self, finding: &Finding, node: Selected) -> bool {
        let is_there = |job| self.facts.pods_of(job).pop().is_some_and(|pod| pod.is_bound() && pod.is_live());
        let has_landed = |job: &'a Job| job.succeeded() || (job.failure().is_none() && is_there(job));
        finding.reason == Reason::UntoleratedTaint
            && (node.is_upgraded() || self.job_on(node.view).is_some_and(has_landed))
    }

    /// Whether a node that the finding names is one of the Plan's, and has not escaped it.
    pub fn is_held_by(&self, finding: &Finding, name: &str) -> bool {
        self.selected(name).is_some_and(|node| !self.has_escaped(finding, node))
    }

    pub fn is_past_drain(&self, node: &NodeView) -> bool {
        let is_through = |job| self.drain_step(job).is_some_and(ContainerStatus::has_succeeded);
        self.job_on(node).is_some_and(|job| job.succeeded() || (job.failure().is_none() && is_through(job)))
    }

    /// Whether the node's drain has used up its Job's deadline, or any time that an operator can be given.
    pub fn is_overdue_in_drain(&self, node: &NodeView) -> bool {
        let Some(job) = self.job_on(node).filter(|_| node.spec.unschedulable) else { return false };
        if let Some(failure) = job.failure() {
            return failure.reason == "DeadlineExceeded";
        }
        let is_running = self.drain_step(job).is_some_and(|step| step.state.running.is_some());
        let started = drain_start(job, node).filter(|_| is_running);
        self.facts.policy.clock != Clock::Nobody && started.is_some_and(|since| self.facts.is_older(since, PATIENCE))
    }

    /// Whether the node's drain has gone on for the grace, or until its Job failed.
    pub fn has_waited_in_drain(&self, node: &NodeView) -> bool {
        let Some(job) = self.job_on(node) else { return false };
        let has_begun =
            self.drain_step(job).is_some_and(|step| step.state.running.is_some() || step.state.terminated.is_some());
        let has_lasted = || self.has_lasted(Reason::DrainBlocked, None, drain_start(job, node));
        if job.failure().is_some() {
            has_begun || node.spec.unschedulable
        } else {
            has_begun && has_lasted() != Ok(false)
        }
    }
}

fn drain_start(job: &Job, node: &NodeView) -> Option<Timestamp> {
    let cordoned = node.spec.taints.iter().find(|taint| taint.key == Taint::CORDON).and_then(|taint| taint.time_added);
    cordoned.max(job.metadata.creation_timestamp)
}
