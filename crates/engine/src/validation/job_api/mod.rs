//! What Kubernetes refuses in the Job that SUC builds. SUC calls such a Plan valid, and only logs the refusal.

mod env;
mod security;
mod tolerations;
mod volumes;

use planwatch_suc::go_duration;

use crate::causes::cause::Receiver::JobApi;
use crate::causes::cause::Receiver::JobController;
use crate::causes::problem::{Form, Problem};
use crate::model::{Plan, is_subdomain, is_value};
use crate::rollout::base::Rollout;
use crate::validation::fault::Fault;
use crate::validation::names::dashed;
use crate::validation::subject::Subject;

/// Each Job must have its own name and UID in these.
const JOB_LABELS: [&str; 4] =
    ["job-name", "controller-uid", "batch.kubernetes.io/job-name", "batch.kubernetes.io/controller-uid"];

pub(super) fn faults(subject: &Subject, rollout: &Rollout) -> Vec<Fault> {
    let (plan, spec) = (subject.plan, &subject.plan.spec);
    let mut faults = tolerations::faults(subject, rollout);
    faults.extend(
        [volumes::faults(subject), env::faults(subject), security::faults(subject, rollout), times(plan)].concat(),
    );
    faults.extend(version(plan));
    for (step, _) in subject.steps().filter(|(_, container)| container.image.is_empty()) {
        faults.push(Fault::new(JobApi, format!("{step}.image"), Problem::NoImage));
    }
    for (field, name) in
        [("spec.serviceAccountName", &spec.service_account_name), ("spec.priorityClassName", &spec.priority_class_name)]
    {
        if !name.is_empty() && !is_subdomain(name) {
            faults.push(Fault::malformed(JobApi, field, name, Form::Subdomain));
        }
    }
    for key in JOB_LABELS.iter().filter(|key| plan.metadata.labels.contains_key(key)) {
        if !key.contains('/') || !subject.is_older_than(27) {
            faults.push(Fault::new(JobApi, format!("metadata.labels.{key}"), Problem::ReservedLabel));
        }
    }
    faults
}

fn version(plan: &Plan) -> Option<Fault> {
    let version = Some(plan.version()).filter(|version| !is_value(version))?;
    if plan.spec.version.is_empty() {
        return Some(Fault::new(JobApi, "spec.channel", Problem::ChannelGivesNoLabel(version)));
    }
    // Where the version is also an image's tag, only the registry knows which one was meant.
    let trimmed =
        Some(plan.spec.version.trim().to_owned()).filter(|own| !own.is_empty() && is_value(&own.replace('+', "-")));
    let example = Some(dashed(&version, "-_.")).filter(|own| !own.is_empty() && is_value(own));
    Some(Fault::new(JobApi, "spec.version", Problem::VersionIsNoLabel { version, example }).meaning(trimmed))
}

fn times(plan: &Plan) -> Vec<Fault> {
    let mut faults = Vec::new();
    // The Job's TTL is the delay and a minute, in 32 bits.
    if go_duration(&plan.spec.post_complete_delay).is_some_and(|delay| delay.as_secs() + 60 > i32::MAX.into()) {
        faults.push(Fault::new(JobApi, "spec.postCompleteDelay", Problem::DelayPastTtl));
    }
    if plan.spec.job_active_deadline_secs.is_some_and(|seconds| seconds > 0 && seconds.wrapping_mul(1_000_000_000) <= 0)
    {
        faults
            .push(Fault::new(JobController, "spec.jobActiveDeadlineSecs", Problem::DeadlineOverflows).meaning(Some(0)));
    }
    faults
}
