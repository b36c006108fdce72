//! A Job whose pod the API server refuses has no pod and no condition: only `FailedCreate` Events say why.

use crate::causes::admission::Refusal;
use crate::causes::cause::{Aside, Cause};
use crate::model::Job;
use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;
use crate::rollout::base::Rollout;

pub(super) fn refusal(rollout: &Rollout, job: &Job) -> Option<Finding> {
    let events = rollout.facts.events_of(&job.metadata);
    let refused = events.iter().rfind(|event| event.reason == "FailedCreate")?;
    let created = events.iter().filter(|event| event.reason == "SuccessfulCreate").filter_map(|event| event.time());
    let created =
        created.chain(rollout.facts.pods_of(job).into_iter().filter_map(|pod| pod.metadata.creation_timestamp));
    if created.max() > refused.time() {
        return None;
    }
    let refusal = Refusal::of(&refused.message);
    let fix = refusal.error.is_none().then(|| Fix::advice(Purpose::ShortenPlanName));
    Some(Finding::new(Cause::Refused { refusal, in_dry_run: Aside(false) }).quoting(&refused.message).fix(fix))
}
