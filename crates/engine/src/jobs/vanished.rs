//! A failed Job whose pod is gone. The deadline deletes the pod, and with it the best evidence.

use crate::jobs::memory::Diagnosis;
use crate::jobs::{admission, containers, placement};
use crate::model::{Event, Job, Meta, Step};
use crate::rollout::base::Rollout;

/// Works out the cause from the Job's Events and template. `reached` is the step at which it was last seen.
pub(super) fn reconstruct(rollout: &Rollout, job: &Job, reached: Option<Step>) -> Diagnosis {
    // A pod that was seen at work has outlived any refusal.
    if let Some(refusal) = admission::refusal(rollout, job).filter(|_| reached < Some(Step::Prepare)) {
        return (Step::Admission, Some(refusal));
    }
    let events = events_of_last_pod(rollout, job);
    let step_of = |event: &Event| Step::of_container(event.container().unwrap_or_default());
    let started = events.iter().filter(|event| event.reason == "Started").map(|event| step_of(event)).max();
    let started = started.max(reached.filter(|step| *step >= Step::Prepare));
    let unpulled =
        events.iter().find(|event| event.message.starts_with("Failed to pull") && Some(step_of(event)) > started);
    if let Some(event) = unpulled {
        return (step_of(event), Some(containers::pull_failure(rollout, job, step_of(event), &event.message)));
    }
    if let Some(step) = started {
        return (step, containers::node_down(rollout, job).or_else(|| containers::drain(rollout, job, step)));
    }
    if events.iter().any(|event| event.reason == "Scheduled") {
        return (Step::Scheduling, containers::node_down(rollout, job));
    }
    (Step::Scheduling, placement::blocker(rollout, job, &job.spec.template.pod(&job.metadata.namespace)))
}

fn events_of_last_pod<'a>(rollout: &Rollout<'a>, job: &Job) -> Vec<&'a Event> {
    let events = rollout.facts.events_of(&job.metadata);
    let Some(name) = events.iter().rev().find_map(|event| event.created_pod()) else {
        return Vec::new();
    };
    rollout.facts.events_of(&Meta { name: name.into(), namespace: job.metadata.namespace.clone(), ..Meta::default() })
}
