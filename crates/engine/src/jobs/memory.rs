//! What an earlier evaluation saw of a Job.

use crate::causes::cause::{Aside, Cause};
use crate::model::{Job, Step};
use crate::report::finding::Finding;
use crate::report::job::JobReport;
use crate::rollout::base::Rollout;

/// How far a Job got, and what stopped it there.
pub(super) type Diagnosis = (Step, Option<Finding>);

pub(super) fn earlier<'a>(rollout: &Rollout<'a>, job: &Job) -> Option<&'a JobReport> {
    rollout.remembered().iter().find(|earlier| job.metadata.is(&earlier.name, &earlier.uid))
}

pub(super) fn remembered(rollout: &Rollout, job: &Job) -> Option<Diagnosis> {
    let JobReport { step, cause, fingerprint, message, .. } = earlier(rollout, job)?;
    let recorded =
        |reason| Cause::Recorded { reason, fingerprint: fingerprint.clone(), message: Aside(message.clone()) };
    Some(((*step)?, cause.map(recorded).map(Finding::new)))
}

/// The refinement of a cause that an earlier evaluation found, from a log or an Event that is not at hand now.
pub(super) fn recall<T: Copy>(
    rollout: &Rollout,
    job: &Job,
    mut all: impl Iterator<Item = T>,
    cause: impl Fn(T) -> Cause,
) -> Option<T> {
    let fingerprint = earlier(rollout, job)?.fingerprint.as_ref()?;
    all.find(|refinement| cause(*refinement).fingerprint() == *fingerprint)
}
