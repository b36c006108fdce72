//! The remedies that are worth trying for a stall.

use planwatch_cluster::model::Budget;
use planwatch_cluster::{Facts, Key, PodId};

use crate::budget::{Allowance, needs_scale, selected, workload_of};
use crate::health::{Health, health};
use crate::operators::known::remedies_for;
use crate::outcome::{Bar, Obstacle, Rehearsal, Shortfall, Stall};
use crate::ownership::{Mover, operator_behind};
use crate::remedy::{Advice, Flag, Limit, Remedy};

/// Remedies of which only the first that works is offered, such as ever wider limits for one budget.
pub(crate) type Ladder = Vec<Remedy>;

/// `stalls` have one obstacle. Bypassing the budgets is considered only with `may_bypass`.
pub(crate) fn candidates(facts: &Facts, stalls: &[&Stall], may_bypass: bool) -> Vec<Ladder> {
    let (pod, flag) = (&facts.pods[stalls[0].pods[0]], |flag| vec![Remedy::Flag(flag)]);
    let bypass = may_bypass.then(|| flag(Flag::DisableEviction));
    match &stalls[0].obstacle {
        Obstacle::NoController | Obstacle::OrphanedDaemonPod => vec![flag(Flag::Force)],
        Obstacle::DaemonSetPod => vec![flag(Flag::IgnoreDaemonSets)],
        Obstacle::EmptyDir => vec![flag(Flag::DeleteEmptyDirData)],
        Obstacle::Terminating => vec![advice(Advice::InspectPod(pod.key())), flag(Flag::SkipWaitForDelete)],
        Obstacle::SeveralBudgets(_) => {
            [advice(Advice::SeparateBudgets(pod.namespace.to_string()))].into_iter().chain(bypass).collect()
        }
        Obstacle::Operator(hold) => remedies_for(hold).into_iter().map(|remedy| vec![remedy]).collect(),
        Obstacle::Budget(key, why) => {
            let Some(budget) = facts.get(|layer| &layer.budgets, key) else { return Vec::new() };
            for_budget(facts, budget, why, stalls).into_iter().chain(bypass).collect()
        }
    }
}

/// `disableEviction` applies to every budget, so also to one that protects data or the last working replica.
pub(crate) fn may_bypass(facts: &Facts, rehearsal: &Rehearsal) -> bool {
    let mut budgets: Vec<&Key> = rehearsal.stalls.iter().filter_map(|stall| stall.obstacle.budget()).collect();
    budgets.sort_unstable();
    budgets.dedup();
    let mut budgets = budgets.into_iter().filter_map(|key| facts.get(|layer| &layer.budgets, key));
    !rehearsal.guards_data && budgets.all(|budget| failing(facts, budget).is_empty())
}

fn advice(advice: Advice) -> Ladder {
    vec![Remedy::Advice(advice)]
}

fn failing(facts: &Facts, budget: &Budget) -> Vec<Key> {
    let pods = selected(facts, budget).into_iter().map(|id| &facts.pods[id]);
    pods.filter(|pod| pod.is_live() && pod.is_bound() && health(facts, pod) == Health::Unready)
        .map(|pod| pod.key())
        .collect()
}

fn for_budget(facts: &Facts, budget: &Budget, why: &Shortfall, stalls: &[&Stall]) -> Vec<Ladder> {
    let (key, failing, allowance) = (budget.metadata.key(), failing(facts, budget), Allowance::of(facts, budget));
    let mut ladders = Vec::new();
    ladders.extend((!failing.is_empty()).then(|| advice(Advice::RepairPods(failing.clone()))));
    match why {
        Shortfall::Unschedulable(bar) if *bar != Bar::Volume => ladders.push(advice(Advice::MakeRoom(bar.clone()))),
        Shortfall::NoScale => {
            let finished = stalls[0].culprits.iter().map(|id| &facts.pods[*id]).filter(|pod| pod.is_finished());
            let finished: Vec<Key> = finished.map(|pod| pod.key()).collect();
            ladders.extend((!finished.is_empty()).then(|| vec![Remedy::DeleteFinishedPods(finished)]));
        }
        _ => {}
    }
    if let Some(owner) = budget.metadata.owner() {
        let (kind, owner) = (owner.kind.clone(), Key::new(&key.namespace, &owner.name));
        ladders.push(advice(Advice::ChangeOwner { kind, owner }));
    } else if let Some(Mover::Manager(name)) = operator_behind(budget) {
        ladders.push(advice(Advice::ChangeManager(name)));
    } else if !failing.is_empty() {
        // A wider budget would evict the replicas that still work.
        ladders.push(vec![Remedy::EvictUnhealthyPods(key)]);
    } else if *why != Shortfall::Unready {
        if *why == Shortfall::NoSlack && !needs_scale(budget) {
            ladders.extend(more_replicas(facts, stalls[0].pods[0], allowance.desired + 1 - allowance.expected));
        }
        let needed = stalls.iter().map(|stall| stall.needed).max().unwrap_or(1);
        ladders
            .push(limits(budget, why, &allowance, needed).map(|limit| Remedy::SetLimit(key.clone(), limit)).collect());
    }
    ladders
}

fn more_replicas(facts: &Facts, pod: PodId, more: i64) -> Option<Ladder> {
    let pod = &facts.pods[pod];
    let (kind, workload) = workload_of(facts, pod, true)?;
    // Two pods of one Deployment would share its claim, and an owner would scale it back.
    let is_free = workload.metadata.owner().is_none() && (pod.is_owned_by("StatefulSet") || !pod.has_claims());
    let replicas = workload.spec.replicas.filter(|_| is_free && (1..=3).contains(&more))? + more;
    Some(vec![Remedy::Scale { kind, workload: workload.metadata.key(), replicas }])
}

/// Ever wider limits. Pods can gather on a later node, so the one that the first stall needs may not be enough.
fn limits(budget: &Budget, why: &Shortfall, allowance: &Allowance, needed: i64) -> impl Iterator<Item = Limit> {
    let (keeps_scale, pods) =
        (needs_scale(budget) && *why != Shortfall::NoScale, allowance.expected.max(allowance.healthy));
    let mut counts = [needed, needed + 1, needed * 2 + 1, pods].map(|unavailable| unavailable.min(pods)).to_vec();
    counts.dedup();
    counts
        .into_iter()
        .map(move |count| if keeps_scale { Limit::MaxUnavailable(count) } else { Limit::MinAvailable(pods - count) })
}
