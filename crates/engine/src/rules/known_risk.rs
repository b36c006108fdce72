use planwatch_releases::{Exposure, Risk};

use crate::causes::cause::Cause;
use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;
use crate::rollout::base::{Rollout, by_pool};
use crate::rollout::risks::{assess, route_from};

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let Some((exposed, _)) = assess(rollout) else { return Vec::new() };
    by_pool(exposed.into_iter().map(|(risk, node)| (risk.id.as_str(), node)), |id, nodes| {
        let fix = Risk::find(id).map(|risk| {
            let oldest = nodes.iter().filter_map(|node| node.kubelet.as_ref()).min();
            let has_stone = matches!(risk.exposure, Exposure::EtcdMember);
            let stops = oldest.filter(|_| has_stone).and_then(|oldest| route_from(rollout, oldest));
            Fix::advice(Purpose::AvoidRisk { risk, stops })
        });
        Finding { stalls: false, ..Finding::new(Cause::KnownRisk { id }) }.at(rollout.version_field()).fix(fix)
    })
}
