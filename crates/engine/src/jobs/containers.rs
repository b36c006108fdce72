//! How far a bound upgrade pod has got, from its containers' states.

use super::{Diagnosis, Step};
use crate::causes;
use crate::model::{ContainerStatus, Job, Pod, Toleration};
use crate::rollout::Rollout;
use crate::{Finding, Fix, Reason, text};

const PULL_FAILURES: [&str; 6] = [
    "ErrImagePull",
    "ImagePullBackOff",
    "InvalidImageName",
    "ErrImageNeverPull",
    "RegistryUnavailable",
    "ImageInspectError",
];
const START_FAILURES: [&str; 4] =
    ["CreateContainerConfigError", "CreateContainerError", "RunContainerError", "CrashLoopBackOff"];

/// The first container that has not ended well.
pub(super) fn current(pod: &Pod) -> Option<&ContainerStatus> {
    pod.statuses().find(|status| !status.has_succeeded())
}

pub(super) fn progress(rollout: &Rollout, job: &Job, pod: &Pod) -> Diagnosis {
    let status = current(pod);
    let waiting = status.and_then(|status| status.state.waiting.as_ref());
    let broken = waiting
        .filter(|waiting| PULL_FAILURES.contains(&&*waiting.reason) || START_FAILURES.contains(&&*waiting.reason));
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
        let (namespace, pod) =
            (text::shell(&pod.metadata.namespace), text::shell(&format!("pod/{}", pod.metadata.name)));
        let logs = Fix::command("To read its log", format!("kubectl -n {namespace} logs {pod} -c {name}"));
        Finding::new(Reason::ContainerFailed, format!("The {name} step {what}.")).fix([logs])
    };
    // A deleted pod's container ends by the signal that it was sent, which is no fault of its own.
    let ended = status.and_then(|status| status.state.terminated.as_ref()).filter(|_| !pod.metadata.is_deleting());
    let cause = match (broken, ended) {
        (Some(waiting), _) if PULL_FAILURES.contains(&&*waiting.reason) => {
            Some(pull_failure(job, step, &waiting.message))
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
    let name = step.container();
    let container = job.spec.template.spec.all_containers().find(|container| container.name == name);
    let image = container.map_or("its image", |container| &container.image);
    Finding::new(Reason::ImagePullFailed, format!("The {name} step cannot pull {image}.")).quoting(evidence)
}

fn unmountable(rollout: &Rollout, pod: &Pod) -> Option<Finding> {
    let events = rollout.facts.events_of(&pod.metadata);
    let failure = events.iter().rfind(|event| event.reason == "FailedMount").filter(|_| !pod.has_started())?;
    Some(Finding::new(Reason::Unexplained, "The upgrade pod has not started.").quoting(&failure.message))
}
