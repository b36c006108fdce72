//! How far a bound upgrade pod has got, from its containers' states.

use super::{Diagnosis, Step, last_words};
use crate::causes::{self, pull};
use crate::facts::logs::LogSource;
use crate::model::{ContainerStatus, Job, Pod, Toleration};
use crate::rollout::Rollout;
use crate::{Finding, Reason};

const START_FAILURES: [&str; 4] =
    ["CreateContainerConfigError", "CreateContainerError", "RunContainerError", "CrashLoopBackOff"];

/// The first container that has not ended well.
pub(super) fn current(pod: &Pod) -> Option<&ContainerStatus> {
    pod.statuses().find(|status| !status.has_succeeded())
}

pub(super) fn progress(rollout: &Rollout, job: &Job, pod: &Pod) -> Diagnosis {
    let status = current(pod);
    let waiting = status.and_then(|status| status.state.waiting.as_ref());
    let unpulled = status.and_then(pull::failure);
    let broken = unpulled.or(waiting.filter(|waiting| START_FAILURES.contains(&&*waiting.reason)));
    let step = match status {
        Some(status) if pod.has_started() || broken.is_some() => Step::of_container(&status.name),
        None if pod.has_started() || pod.is_finished() => Step::Upgrade,
        _ => Step::Scheduling,
    };
    if let Some(cause) = node_down(rollout, job) {
        return (step, Some(cause));
    }
    let name = step.container();
    let failed = |what: String| {
        let source = status.and_then(|status| LogSource::of(pod, status));
        last_words::failure(rollout, job, &format!("The {name} step {what}."), source)
    };
    // A deleted pod's container ends by the signal that it was sent, which is no fault of its own.
    let ended = status.and_then(|status| status.state.terminated.as_ref()).filter(|_| !pod.metadata.is_deleting());
    let cause = match (broken, ended) {
        (Some(waiting), _) if unpulled.is_some() => {
            Some(waits_for_image(rollout, job, step, pull::evidence(rollout.facts, pod, &name, waiting)))
        }
        (Some(waiting), _) => Some(failed(format!("cannot start ({})", waiting.reason)).quoting(&waiting.message)),
        (None, Some(ended)) => drain(rollout, job, step).or_else(|| {
            let reason =
                if matches!(&*ended.reason, "" | "Error") { String::new() } else { format!(" ({})", ended.reason) };
            Some(failed(format!("exited with code {}{reason}", ended.exit_code)))
        }),
        (None, None) if pod.status.phase == "Failed" && !pod.metadata.is_deleting() => {
            Some(failed("failed".into()).quoting(format!("{} {}", pod.status.reason, pod.status.message).trim()))
        }
        (None, None) => drain(rollout, job, step).or_else(|| unmountable(rollout, pod)),
    };
    (step, cause)
}

/// A pod cannot run on a node that is down, whatever it tolerates. While one does run there, a restart is expected.
pub(super) fn node_down(rollout: &Rollout, job: &Job) -> Option<Finding> {
    let node = rollout.facts.node(job.node()).filter(|node| !rollout.facts.is_upgrading(node.name()))?;
    causes::node::unavailable(node, &[Toleration::exists("", "")]).map(|why| Finding::new(Reason::NodeUnavailable, why))
}

pub(super) fn drain(rollout: &Rollout, job: &Job, step: Step) -> Option<Finding> {
    causes::drain::stuck(rollout, rollout.facts.node(job.node()).filter(|_| step == Step::Drain)?)
}

pub(super) fn pull_failure(job: &Job, step: Step, evidence: &str) -> Finding {
    unpulled(job, step, pull::Cause::of(evidence)).quoting(evidence)
}

/// A back-off may not say why, and the Event that did may be gone. The cause is then the one that was last seen.
fn waits_for_image(rollout: &Rollout, job: &Job, step: Step, evidence: &str) -> Finding {
    let earlier = rollout.remembered().iter().find(|earlier| job.metadata.is(&earlier.name, &earlier.uid));
    let earlier = earlier.filter(|earlier| earlier.step == Some(step));
    let cause = pull::Cause::of(evidence).or_else(|| pull::Cause::named_in(&earlier?.message));
    unpulled(job, step, cause).quoting(evidence)
}

fn unpulled(job: &Job, step: Step, cause: Option<&pull::Cause>) -> Finding {
    let name = step.container();
    let container = job.spec.template.spec.all_containers().find(|container| container.name == name);
    let image = container.map_or("its image", |container| &container.image);
    let why = cause.map(|cause| format!(": {}", cause.why)).unwrap_or_default();
    Finding::new(Reason::ImagePullFailed, format!("The {name} step cannot pull {image}{why}."))
        .fix(cause.map(pull::Cause::fix))
}

fn unmountable(rollout: &Rollout, pod: &Pod) -> Option<Finding> {
    let events = rollout.facts.events_of(&pod.metadata);
    let failure = events.iter().rfind(|event| event.reason == "FailedMount").filter(|_| !pod.has_started())?;
    Some(Finding::new(Reason::Unexplained, "The upgrade pod has not started.").quoting(&failure.message))
}
