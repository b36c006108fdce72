//! A Job whose pod the API server refuses has no pod and no condition: only `FailedCreate` Events say why.

use crate::model::Job;
use crate::rollout::Rollout;
use crate::{Finding, Fix, Reason, text};

pub(super) fn refusal(rollout: &Rollout, job: &Job) -> Option<Finding> {
    let events = rollout.facts.events_of(&job.metadata);
    let refused = events.iter().rfind(|event| event.reason == "FailedCreate")?;
    let created = events.iter().filter(|event| event.reason == "SuccessfulCreate").filter_map(|event| event.time());
    let created =
        created.chain(rollout.facts.pods_of(job).into_iter().filter_map(|pod| pod.metadata.creation_timestamp));
    if created.max() > refused.time() {
        return None;
    }
    // What comes before the cause names the pod, and so the Job.
    let why = refused.message.trim_start_matches("Error creating: ");
    let invalid = why.split_once(" is invalid: ").filter(|_| why.starts_with("Pod \""));
    let why = invalid.or_else(|| why.split_once(" is forbidden: ")).map_or(why, |(_, why)| why);
    let reason = match why {
        // Nobody can be exempted from validation.
        _ if invalid.is_some() => Reason::InvalidPlan,
        _ if why.starts_with("error looking up service account") => Reason::ServiceAccountMissing,
        _ if why.starts_with("no PriorityClass with name") => Reason::PriorityClassMissing,
        _ if why.starts_with("violates PodSecurity") => Reason::PodSecurityViolation,
        _ => Reason::PodRejected,
    };
    // A quota's figures change while the cause does not.
    let steady = why.split_once(", requested: ").map_or(why, |(steady, _)| steady).trim_end_matches('.');
    // Each try has another name.
    let is_named =
        invalid.is_some() && ["metadata.name:", "metadata.generateName:"].iter().any(|own| why.contains(own));
    let steady = if is_named { "its name, which SUC makes of the Plan's and the node's, is malformed" } else { steady };
    let detail = format!("The API server refuses the upgrade pod: {}.", text::clip(steady, 240));
    let fix = is_named.then(|| Fix::advice("Delete the Plan, and make it again with a shorter name that has no dot"));
    Some(Finding::new(reason, detail).quoting(&refused.message).fix(fix))
}
