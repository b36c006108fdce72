//! The findings of a rehearsal.

use std::collections::{BTreeMap, BTreeSet};

use planwatch_cluster::{Facts, Key, PodId};
use planwatch_drain::{Impact, Obstacle, Rehearsal, Stall, offers};

use crate::causes::cause::{Aside, Cause};
use crate::drains::played::Drains;
use crate::drains::webhooks::caution;
use crate::report::catalogue::Severity;
use crate::report::finding::Finding;
use crate::wording::drain::evidence;
use crate::wording::remedies::{Caller, fix};

/// One finding for each obstacle. Without a `caller` no fixes are worked out.
pub(crate) fn blocked(
    facts: &Facts,
    Drains { request, rehearsal, .. }: &Drains,
    is_certain: impl Fn(&Stall) -> bool,
    caller: Option<Caller>,
) -> Vec<Finding> {
    let mut groups: BTreeMap<(&Obstacle, bool), Vec<&Stall>> = BTreeMap::new();
    for stall in &rehearsal.stalls {
        groups.entry((&stall.obstacle, is_certain(stall))).or_default().push(stall);
    }
    let offers = caller.map(|_| offers(facts, request, rehearsal)).unwrap_or_default();
    // Each finding may offer one remedy that has a cost for every workload. It is worded once.
    let mut worded = BTreeMap::new();
    let finding = |((obstacle, is_certain), stalls): ((&Obstacle, bool), Vec<&Stall>)| {
        let is_running =
            facts.nodes[stalls[0].node].spec.unschedulable && request.in_maintenance.contains(&stalls[0].node);
        let fixes = offers.get(obstacle).into_iter().flatten().zip(caller.iter().cycle()).map(|(offer, caller)| {
            let mut fix = worded
                .entry((&offer.remedy, offer.costs.as_ptr()))
                .or_insert_with(|| fix(facts, offer, *caller))
                .clone();
            fix.warn(caution(facts, stalls[0], offer));
            fix
        });
        Finding::new(Cause::DrainBlocked { obstacle: obstacle.clone(), is_certain: Aside(is_certain) })
            .severity(if is_certain { Severity::Error } else { Severity::Warning })
            .on(stalls.iter().map(|stall| facts.nodes[stall.node].name()))
            .quoting(&evidence(facts, &stalls, is_running))
            .fix(fixes)
    };
    groups.into_iter().map(finding).collect()
}

pub(crate) fn outages(facts: &Facts, rehearsal: &Rehearsal) -> Vec<Finding> {
    let finding = |pods: Vec<(usize, PodId)>, cause: fn(Vec<Key>) -> Cause| {
        let workloads: BTreeSet<Key> = pods.iter().map(|(_, id)| facts.pods[*id].workload_key()).collect();
        let nodes = pods.iter().map(|(node, _)| facts.nodes[*node].name());
        (!pods.is_empty()).then(|| Finding::new(cause(Vec::from_iter(workloads))).on(nodes))
    };
    let down =
        rehearsal.effects.iter().filter(|effect| effect.impact == Impact::Down).map(|effect| (effect.node, effect.pod));
    let pending = rehearsal.drains.iter().flat_map(|drain| drain.unschedulable.iter().map(|id| (drain.node, *id)));
    let down = finding(down.collect(), |workloads| Cause::AllReplicasDown { workloads });
    down.into_iter().chain(finding(pending.collect(), |workloads| Cause::PendingUntilUncordon { workloads })).collect()
}

/// One finding for each namespace in which the drains delete pods for good.
pub(crate) fn lost_pods(facts: &Facts, rehearsal: &Rehearsal) -> Vec<Finding> {
    let mut namespaces: BTreeMap<&str, BTreeMap<Key, &str>> = BTreeMap::new();
    for effect in rehearsal.effects.iter().filter(|effect| effect.impact == Impact::Deleted) {
        let pod = &facts.pods[effect.pod];
        // The pod of a deleted DaemonSet is not meant to come back.
        if pod.owner.is_none() {
            namespaces.entry(&*pod.namespace).or_default().insert(pod.key(), facts.nodes[effect.node].name());
        }
    }
    let finding = |pods: BTreeMap<Key, &str>| {
        Finding::new(Cause::PodsDeleted { pods: pods.keys().cloned().collect() }).on(pods.into_values())
    };
    namespaces.into_values().map(finding).collect()
}
