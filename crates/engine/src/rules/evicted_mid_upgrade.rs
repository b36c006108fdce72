use serde_json::json;

use crate::causes::cause::Cause;
use crate::model::Toleration;
use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;
use crate::rollout::base::{Rollout, by_pool};

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let (all, deadline) = (&rollout.plan.spec.tolerations, rollout.deadline());
    if all.iter().all(|toleration| toleration.toleration_seconds.is_none()) {
        return Vec::new();
    }
    let faults = rollout.nodes().flat_map(|node| {
        let evicting = node.view.spec.taints.iter().filter(|taint| taint.evicts() && taint.is_lasting());
        evicting.filter_map(move |taint| {
            // The taint manager goes by the first toleration that matches.
            let index = all.iter().position(|toleration| toleration.tolerates(taint))?;
            let seconds =
                all[index].toleration_seconds.filter(|seconds| deadline.is_none_or(|limit| *seconds < limit))?;
            Some(((index, seconds, taint.to_string()), node.view))
        })
    });
    by_pool(faults, |(index, seconds, taint), _| {
        let mut fixed = all.clone();
        fixed[index] = Toleration { toleration_seconds: None, ..all[index].clone() };
        let fix =
            Fix::spec(Purpose::RewriteToleration, [format!("- {}", fixed[index])], json!({ "tolerations": fixed }));
        Finding::new(Cause::ShortToleration { taint, seconds }).at(format!("spec.tolerations.{index}")).fix([fix])
    })
}
