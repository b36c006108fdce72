//! Chooses the evidence by which a Job is judged: its live pod, a failed one, or what is left of one that is gone.

use planwatch_cluster::Kind;

use crate::causes::cause::Cause;
use crate::jobs::memory::{Diagnosis, remembered};
use crate::jobs::overdue::once_overdue;
use crate::jobs::{admission, containers, placement, restarts, vanished};
use crate::model::{Job, Pod, Step, UpgradeJob};
use crate::report::catalogue::{Severity, Trait};
use crate::report::finding::Finding;
use crate::rollout::base::Rollout;

/// A step that has failed this often is a cause even while another try is running.
const REPEATED_FAILURES: usize = 3;

pub(super) fn examine(rollout: &Rollout, job: &Job) -> Diagnosis {
    let pods = rollout.facts.pods_of(job);
    let live = pods.iter().rfind(|pod| pod.is_live());
    let failures: Vec<&&Pod> =
        pods.iter().filter(|pod| pod.status.phase == "Failed" && !pod.metadata.is_deleting()).collect();
    let Some(failure) = job.failure() else {
        return match (live, failures.last()) {
            _ if job.is_paused() => (Step::Admission, None),
            (Some(pod), Some(last)) if failures.len() >= REPEATED_FAILURES => match of_pod(rollout, job, pod) {
                (_, None) => of_pod(rollout, job, last),
                blocked => blocked,
            },
            (Some(pod), _) => unless_cut_off(rollout, job, pod),
            (None, _) => match (admission::refusal(rollout, job), pods.last()) {
                (Some(refusal), _) => (Step::Admission, Some(refusal)),
                (None, Some(pod)) if pod.status.phase == "Succeeded" => (Step::Upgrade, None),
                (None, Some(pod)) if failures.len() < REPEATED_FAILURES => unless_cut_off(rollout, job, pod),
                (None, Some(pod)) => of_pod(rollout, job, pod),
                // News of the pod's deletion can come before news of the failure that caused it.
                (None, None) => remembered(rollout, job)
                    .filter(|(_, cause)| cause.is_some())
                    .unwrap_or_else(|| podless(rollout, job)),
            },
        };
    };

    // The deadline deletes the pod that was at work, and leaves the earlier tries. One of those says little.
    let timed_out = failure.reason == "DeadlineExceeded";
    let last =
        pods.last().filter(|pod| !timed_out || pod.metadata.is_deleting() || !pod.is_finished() || failures.len() > 1);
    let (step, cause) = match (last, remembered(rollout, job)) {
        // A pod that its node has yet to release can still show that the node is down.
        (Some(pod), earlier) if pod.is_bound() => match (of_pod(rollout, job, pod), earlier) {
            ((_, None), Some(earlier @ (_, Some(_)))) => earlier,
            (found, _) => found,
        },
        (_, Some((step, Some(cause)))) if cause.reason.entry().severity != Severity::Warning => (step, Some(cause)),
        (Some(pod), _) => of_pod(rollout, job, pod),
        (None, earlier) => {
            match (vanished::reconstruct(rollout, job, earlier.map(|(step, _)| step)), failures.last()) {
                ((step, None), Some(pod)) if step < Step::Prepare => of_pod(rollout, job, pod),
                (found, _) => found,
            }
        }
    };
    let cause = cause.filter(|cause| cause.severity == Severity::Error).unwrap_or_else(|| {
        if timed_out && step >= Step::Prepare {
            return Finding::new(Cause::DeadlinePassed { step, seconds: job.spec.active_deadline_seconds });
        }
        Finding::new(Cause::FailedWithoutEvidence).quoting(&failure.quote())
    });
    (step, Some(cause))
}

fn unless_cut_off(rollout: &Rollout, job: &Job, pod: &Pod) -> Diagnosis {
    let (step, cause) = of_pod(rollout, job, pod);
    (step, cause.filter(|cause| cause.reason.has(Trait::OfTheNode) || !restarts::was_cut_off(pod)))
}

/// A Job makes its pod within moments, unless the Job controller is not running.
fn podless(rollout: &Rollout, job: &Job) -> Diagnosis {
    let step = remembered(rollout, job).map_or(Step::Admission, |(step, _)| step);
    let is_seen = rollout.facts.listed(Kind::Pod, &job.metadata.namespace).is_ok() && step == Step::Admission;
    let finding = Finding::new(Cause::NoPod);
    (step, once_overdue(rollout, job, job.metadata.creation_timestamp.filter(|_| is_seen), finding))
}

fn of_pod(rollout: &Rollout, job: &Job, pod: &Pod) -> Diagnosis {
    if let Some(rejection) = placement::rejected(rollout, job, pod) {
        (Step::Scheduling, Some(rejection))
    } else if pod.is_bound() {
        containers::progress(rollout, job, pod)
    } else {
        (Step::Scheduling, placement::pending(rollout, job, pod))
    }
}
