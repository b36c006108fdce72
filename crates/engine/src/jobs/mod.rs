//! Each Job's state, step and cause. A Job is judged by its own pod, or else its own template, never by today's Plan
//! and never by the scheduler's message.

mod admission;
mod containers;
mod placement;
mod vanished;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::model::{Job, Pod};
use crate::subject::{Selected, Subject};
use crate::{Finding, PlanVerdict, Reason, Severity, Snapshot};

/// A step that has failed this often is a cause even while another try is running.
const REPEATED_FAILURES: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct JobReport {
    pub name: String,
    #[serde(default)]
    pub uid: String,
    pub node: String,
    pub state: JobState,
    pub step: Option<Step>,
    pub cause: Option<Reason>,
    /// The cause in words.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum JobState {
    Running,
    /// Unfinished, with a known blocker.
    Stuck,
    Failed,
    Succeeded,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Step {
    Admission,
    Scheduling,
    Prepare,
    Cordon,
    Drain,
    Upgrade,
}

impl Step {
    fn of_container(name: &str) -> Self {
        match name {
            "prepare" => Self::Prepare,
            "cordon" => Self::Cordon,
            "drain" => Self::Drain,
            _ => Self::Upgrade,
        }
    }

    fn container(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

/// How far a Job got, and what stopped it there.
type Diagnosis = (Step, Option<Finding>);

/// Reports on the Plan's Jobs, and makes each one's cause a finding of the Plan.
pub(crate) fn diagnose(subject: &Subject, findings: &mut Vec<Finding>) -> Vec<JobReport> {
    let mut reports = Vec::with_capacity(subject.jobs.len());
    let predicted = findings.len();
    for job in &subject.jobs {
        let failed = job.failure().is_some();
        // A pod that exists and may not be read is at an unknown step, and past any earlier refusal.
        let unseen = !failed && subject.world.is_blind_to_pods() && job.status.active.is_some_and(|pods| pods > 0);
        let (step, cause) = if job.succeeded() {
            (Some(Step::Upgrade), None)
        } else if unseen {
            (None, None)
        } else {
            let (step, cause) = examine(subject, job);
            (Some(step), cause)
        };
        let state = match &cause {
            _ if job.succeeded() => JobState::Succeeded,
            _ if failed => JobState::Failed,
            Some(_) => JobState::Stuck,
            None => JobState::Running,
        };
        reports.push(JobReport {
            name: job.metadata.name.clone(),
            uid: job.metadata.uid.clone(),
            node: job.node().into(),
            state,
            step,
            cause: cause.as_ref().map(|cause| cause.reason),
            message: cause.as_ref().map(|cause| cause.detail.clone()).unwrap_or_default(),
        });
        if let Some(mut cause) = cause {
            // SUC leaves a Job behind when its node drops out of the Plan. It stops nothing any more.
            if !subject.world.nodes.is_empty() && subject.selected(job.node()).is_none_or(Selected::is_upgraded) {
                cause.severity = Severity::Info;
            }
            absorb(findings, predicted, Finding { urgent: failed, ..cause }, job.node());
        }
    }
    reports.sort_by(|a, b| (&a.node, &a.name).cmp(&(&b.node, &b.name)));
    reports
}

/// Joins a Job's cause to the finding that says the same. The first `predicted` findings came from the rules.
fn absorb(findings: &mut Vec<Finding>, predicted: usize, mut cause: Finding, node: &str) {
    let foreseen = |known: &Finding| known.reason == cause.reason && known.names(node);
    if let Some(known) =
        findings[..predicted].iter_mut().find(|known| foreseen(known) && known.severity >= cause.severity)
    {
        known.urgent |= cause.urgent;
        return;
    }
    // What was a warning for this node has now come true. Its fixes are proven already.
    if let Some(known) = findings[..predicted].iter_mut().find(|known| foreseen(known) && known.detail == cause.detail)
    {
        cause.fixes.clone_from(&known.fixes);
        known.nodes.retain(|named| named != node);
        if known.nodes.is_empty() {
            *known = cause.on([node]);
            return;
        }
        *known = known.clone().on([]);
    }
    let same = |known: &&mut Finding| {
        (known.reason, known.severity, &known.detail) == (cause.reason, cause.severity, &cause.detail)
    };
    match findings.iter_mut().find(same) {
        Some(known) => *known = Finding { urgent: known.urgent || cause.urgent, ..known.clone() }.on([node]),
        None => findings.push(cause.on([node])),
    }
}

fn examine(subject: &Subject, job: &Job) -> Diagnosis {
    let pods = subject.world.pods_of(job);
    let live = pods.iter().rfind(|pod| pod.is_live());
    let failures: Vec<&&Pod> =
        pods.iter().filter(|pod| pod.status.phase == "Failed" && !pod.metadata.is_deleting()).collect();
    let Some(failure) = job.failure() else {
        return match (live, failures.last()) {
            _ if job.is_paused() => (Step::Admission, None),
            (Some(pod), Some(last)) if failures.len() >= REPEATED_FAILURES => match of_pod(subject, job, pod) {
                (_, None) => of_pod(subject, job, last),
                blocked => blocked,
            },
            (Some(pod), _) => of_pod(subject, job, pod),
            (None, _) => match (admission::refusal(subject, job), pods.last()) {
                (Some(refusal), _) => (Step::Admission, Some(refusal)),
                (None, Some(pod)) if pod.status.phase == "Succeeded" => (Step::Upgrade, None),
                (None, Some(pod)) => of_pod(subject, job, pod),
                // News of the pod's deletion can come before news of the failure that caused it.
                (None, None) => vanished::remembered(subject, job).unwrap_or((Step::Admission, None)),
            },
        };
    };

    // The deadline deletes the pod that was at work, and leaves the earlier tries. One of those says little.
    let timed_out = failure.reason == "DeadlineExceeded";
    let last =
        pods.last().filter(|pod| !timed_out || pod.metadata.is_deleting() || !pod.is_finished() || failures.len() > 1);
    let (step, cause) = match (last, vanished::remembered(subject, job)) {
        // A pod that its node has yet to release can still show that the node is down.
        (Some(pod), earlier) if pod.is_bound() => match (of_pod(subject, job, pod), earlier) {
            ((_, None), Some(earlier @ (_, Some(_)))) => earlier,
            (found, _) => found,
        },
        (_, Some((step, Some(cause)))) if cause.reason != Reason::Unexplained => (step, Some(cause)),
        (Some(pod), _) => of_pod(subject, job, pod),
        (None, remembered) => {
            match (vanished::reconstruct(subject, job, remembered.map(|(step, _)| step)), failures.last()) {
                ((step, None), Some(pod)) if step < Step::Prepare => of_pod(subject, job, pod),
                (found, _) => found,
            }
        }
    };
    let cause = cause.filter(|cause| cause.severity == Severity::Error).unwrap_or_else(|| {
        if timed_out && step >= Step::Prepare {
            let limit = job.spec.active_deadline_seconds.map(|seconds| format!(" of {seconds} s")).unwrap_or_default();
            return Finding::new(
                Reason::DeadlineExceeded,
                format!("The Job's deadline{limit} passed during the {} step.", step.container()),
            );
        }
        Finding::new(Reason::Unexplained, "The Job failed, and nothing that is left shows why.")
            .quoting(&failure.quote())
    });
    (step, Some(cause))
}

fn of_pod(subject: &Subject, job: &Job, pod: &Pod) -> Diagnosis {
    if pod.is_bound() {
        containers::progress(subject, job, pod)
    } else {
        (Step::Scheduling, placement::pending(subject, job, pod))
    }
}

/// A pod that sits in `prepare` is stuck once the wait is known to be endless, which only the chain shows.
pub(crate) fn blame_prepare(verdict: &mut PlanVerdict) {
    let Some(wait) =
        verdict.findings.iter().find(|found| found.reason == Reason::PrepareBlocked && found.blocks()).cloned()
    else {
        return;
    };
    let waiting = |job: &&mut JobReport| {
        let seen_there = job.step == Some(Step::Prepare) && matches!(job.cause, None | Some(Reason::DeadlineExceeded));
        // Where nothing else stopped a pod that is gone, this wait did.
        let vanished = job.state == JobState::Failed && job.cause == Some(Reason::Unexplained);
        (seen_there || vanished) && wait.names(&job.node)
    };
    for job in verdict.jobs.iter_mut().filter(waiting) {
        if job.state == JobState::Running {
            job.state = JobState::Stuck;
        }
        (job.step, job.cause, job.message) = (Some(Step::Prepare), Some(wait.reason), wait.detail.clone());
    }
    let jobs = &verdict.jobs;
    verdict.findings.retain(|found| {
        !matches!(found.reason, Reason::DeadlineExceeded | Reason::Unexplained)
            || jobs.iter().any(|job| job.cause == Some(found.reason) && found.names(&job.node))
    });
    let failed = jobs.iter().any(|job| job.state == JobState::Failed && job.cause == Some(wait.reason));
    verdict.findings.iter_mut().filter(|found| found.reason == wait.reason).for_each(|found| found.urgent |= failed);
}

/// The nodes whose other pods could explain an upgrade pod: it found no place there, or is draining it.
pub fn wants_pods(snapshot: &Snapshot) -> BTreeSet<String> {
    let needs = |pod: &&Pod| {
        let unplaced = !pod.is_bound() && placement::is_unschedulable(pod);
        pod.status.phase != "Succeeded"
            && (unplaced || containers::current(pod).is_some_and(|status| status.name == "drain"))
    };
    let pods = snapshot.pods.values().map(|pod| &**pod).filter(needs);
    pods.filter_map(|pod| pod.metadata.label(crate::model::label::NODE).map(String::from)).collect()
}
