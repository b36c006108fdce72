//! How far a bound upgrade pod has got, from its containers' states.

use planwatch_cluster::{Kind, LogSource, Scope};

use crate::causes;
use crate::causes::cause::{Aside, Cause, StepFailure};
use crate::causes::pull;
use crate::causes::pull::PullFailure;
use crate::fixes::settings;
use crate::jobs::last_words;
use crate::jobs::memory::{Diagnosis, recall};
use crate::model::{Job, Pod, Step, Toleration, UpgradeJob};
use crate::report::finding::Finding;
use crate::rollout::base::Rollout;

const START_FAILURES: [&str; 4] =
    ["CreateContainerConfigError", "CreateContainerError", "RunContainerError", "CrashLoopBackOff"];

pub(super) fn progress(rollout: &Rollout, job: &Job, pod: &Pod) -> Diagnosis {
    let status = pod.current_step();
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
    let failed = |how: StepFailure| {
        let source = status.and_then(|status| LogSource::of(pod, status));
        last_words::failure(rollout, job, step, &how, source)
    };
    // A deleted pod's container ends by the signal that it was sent, which is no fault of its own.
    let ended = status.and_then(|status| status.state.terminated.as_ref()).filter(|_| !pod.metadata.is_deleting());
    let cause = match (broken, ended) {
        (Some(waiting), _) if unpulled.is_some() => {
            Some(pull_failure(rollout, job, step, pull::evidence(rollout.facts, pod, &name, waiting)))
        }
        (Some(waiting), _) => Some(failed(StepFailure::CannotStart(waiting.reason.clone())).quoting(&waiting.message)),
        (None, Some(ended)) => drain(rollout, job, step).or_else(|| {
            let reason = Some(ended.reason.clone()).filter(|reason| !matches!(&**reason, "" | "Error"));
            Some(failed(StepFailure::Exited { code: ended.exit_code, reason }))
        }),
        (None, None) if pod.status.phase == "Failed" && !pod.metadata.is_deleting() => {
            Some(failed(StepFailure::PodFailed).quoting(format!("{} {}", pod.status.reason, pod.status.message).trim()))
        }
        (None, None) => drain(rollout, job, step).or_else(|| unmountable(rollout, pod)),
    };
    (step, cause)
}

/// A pod cannot run on a node that is down, whatever it tolerates. While one does run there, a restart is expected.
pub(super) fn node_down(rollout: &Rollout, job: &Job) -> Option<Finding> {
    let node = rollout.facts.node(job.node()).filter(|node| !rollout.facts.is_upgrading(node.name()))?;
    causes::node::unavailable(node, &[Toleration::exists("", "")]).map(Finding::new)
}

pub(super) fn drain(rollout: &Rollout, job: &Job, step: Step) -> Option<Finding> {
    let node = rollout.facts.node(job.node()).filter(|_| step == Step::Drain && !rollout.is_looking_ahead())?;
    rollout.ask(rollout.facts.all(Kind::Pod, Scope::Node(node.name().into())));
    let mut stalls = rollout.rehearsed()?.rehearsal.stalls.iter();
    let stall = stalls.find(|stall| stall.node == node.index && rollout.is_certain(stall))?;
    Some(Finding::new(Cause::DrainBlocked { obstacle: stall.obstacle.clone(), is_certain: Aside(true) }))
}

/// A back-off may not say why, and the Event that did may be gone. The reason is then the one that was last seen.
pub(super) fn pull_failure(rollout: &Rollout, job: &Job, step: Step, evidence: &str) -> Finding {
    let container = job.spec.template.spec.all_containers().find(|container| container.name == step.container());
    let cause = |why| Cause::PullFailed { step, image: container.map(|container| container.image.clone()), why };
    let why = PullFailure::of(evidence).or_else(|| recall(rollout, job, PullFailure::all(), |why| cause(Some(why))));
    let windows = rollout.facts.node(job.node()).is_some_and(|node| node.windows);
    let setting = settings::kubectl_image(rollout, step, windows);
    Finding::new(cause(why)).fix(why.map(PullFailure::fix)).fix(setting).quoting(evidence)
}

fn unmountable(rollout: &Rollout, pod: &Pod) -> Option<Finding> {
    let events = rollout.facts.events_of(&pod.metadata);
    let failure = events.iter().rfind(|event| event.reason == "FailedMount").filter(|_| !pod.has_started())?;
    Some(Finding::new(Cause::PodNotStarted).quoting(&failure.message))
}
