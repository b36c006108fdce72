use crate::causes::cause::Cause;
use crate::report::finding::Finding;
use crate::rollout::base::Rollout;

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let findings = rollout.plan.unknown_fields.iter().map(|field| {
        Finding::new(Cause::UnknownField { path: field.path.clone(), likely: field.likely.clone() }).at(&field.path)
    });
    findings.collect()
}
