use planwatch_cluster::{NodeView, Release};

use crate::causes::cause::Cause;
use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;
use crate::rollout::base::{Rollout, by_pool};
use crate::rollout::risks::route_from;

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let Some(target) = rollout.known_target() else { return Vec::new() };
    let skipping = |node: &NodeView| {
        node.kubelet.as_ref().map(Release::minor).filter(|own| own.next() < target.minor && own.0 == target.minor.0)
    };
    // A kubelet may lag behind the servers, and catch up in one step.
    let mut servers = rollout.facts.servers().peekable();
    let agents_may = servers.peek().is_some() && servers.all(|server| skipping(server).is_none());
    let behind = rollout.remaining().filter(|node| node.server || !agents_may);
    by_pool(behind.filter_map(|node| Some((skipping(&node)?, node.view))), |running, nodes| {
        let oldest = nodes.iter().filter_map(|node| node.kubelet.as_ref()).min();
        let stops = oldest.and_then(|oldest| route_from(rollout, oldest));
        let fix = stops.map(|stops| Fix::advice(Purpose::FollowRoute(stops)));
        Finding { stalls: false, ..Finding::new(Cause::SkipsMinor { running, target: target.clone() }) }
            .at(rollout.version_field())
            .fix(fix)
    })
}
