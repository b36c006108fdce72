use crate::rollout::Rollout;
use crate::{Finding, Reason};

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let findings = rollout.plan.unknown_fields.iter().map(|field| {
        let likely = field.likely.as_ref().map(|likely| format!(" Did you mean {likely}?")).unwrap_or_default();
        let detail = format!("A Plan has no field {}, so the API server drops or refuses it.{likely}", field.path);
        Finding::new(Reason::UnknownField, detail).at(&field.path)
    });
    findings.collect()
}
