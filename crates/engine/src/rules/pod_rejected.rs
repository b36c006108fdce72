use crate::Finding;
use crate::facts::Unknown;
use crate::rollout::Rollout;

/// No object shows beforehand what admission will say. The Job's own Events do, once it has tried.
pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let why = "webhooks, quotas and image registries are judged only once a Job meets them";
    rollout.unknowns.add(Unknown::new("Admission and images", why));
    Vec::new()
}
