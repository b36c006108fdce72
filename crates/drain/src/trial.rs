//! Tries each remedy on a copy of the cluster. One is offered only if its stall is gone there.
//!
//! A trial is a whole rehearsal, so remedies that change different objects share one.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::rc::Rc;

use planwatch_cluster::model::{Budget, Scalar};
use planwatch_cluster::{Edits, Facts, Key, PodId, Unknowns};
use planwatch_scheduler::Placement;

use crate::budget::{selected, workload_of};
use crate::operators::hold::LonghornPolicy::AlwaysAllow;
use crate::operators::known::apply_for_operator;
use crate::outcome::{Effect, Impact, Obstacle, Rehearsal, Stall};
use crate::rehearse::rehearse_without_proof;
use crate::remedies::{Ladder, candidates, may_bypass};
use crate::remedy::{Cost, Flag, Limit, Offer, Remedy};
use crate::request::Request;
use crate::webhooks::deadlocks;

/// The offers for each obstacle of the rehearsal, the safest first.
pub fn offers(facts: &Facts, request: &Request, rehearsal: &Rehearsal) -> BTreeMap<Obstacle, Vec<Offer>> {
    let mut stalls: BTreeMap<&Obstacle, Vec<&Stall>> = BTreeMap::new();
    for stall in &rehearsal.stalls {
        stalls.entry(&stall.obstacle).or_default().push(stall);
    }
    let may_bypass = may_bypass(facts, rehearsal);
    let case = |(obstacle, stalls): (_, Vec<&Stall>)| {
        let ladders = candidates(facts, &stalls, may_bypass).into();
        Case {
            obstacle,
            pods: stalls.iter().flat_map(|stall| stall.pods.clone()).collect(),
            ladders,
            offers: Vec::new(),
        }
    };
    let mut cases: Vec<Case> = stalls.into_iter().map(case).collect();
    if cases.is_empty() || facts.is_draft() {
        return BTreeMap::new();
    }
    let before = Trial::of(facts, rehearsal);
    loop {
        cases.iter_mut().for_each(Case::accept_advice);
        let batch = next_batch(&cases);
        if batch.is_empty() {
            break;
        }
        let remedies: BTreeSet<&Remedy> = batch.iter().filter_map(|at| cases[*at].next()).collect();
        let after = run(facts, request, &remedies);
        let all_costs = remedies.iter().any(|remedy| is_shared(remedy)).then(|| before.added(&after.costs).into());
        for at in batch {
            cases[at].judge(facts, &before, &after, all_costs.clone());
        }
    }
    let sorted = |mut case: Case| {
        case.offers.sort_by_key(|offer| (is_last_resort(&offer.remedy), offer.costs.first().map(|cost| cost.impact)));
        (case.obstacle.clone(), case.offers)
    };
    cases.into_iter().map(sorted).collect()
}

/// One obstacle, and what is still to be tried for it.
struct Case<'c> {
    obstacle: &'c Obstacle,
    pods: Vec<PodId>,
    ladders: VecDeque<Ladder>,
    offers: Vec<Offer>,
}

/// The outcome of a rehearsal, by name, since a copy of the cluster numbers its pods differently.
struct Trial {
    obstacles: BTreeSet<Obstacle>,
    budgets: BTreeSet<Key>,
    /// The workloads of the webhooks that would refuse their own replacements.
    deadlocked: BTreeSet<Key>,
    /// Such a webhook is down already, so the pods that it selects do not come back after an eviction.
    is_locked_out: bool,
    /// By the workload or pod, and whether the cost is a loss.
    costs: BTreeMap<(Key, bool), Cost>,
}

impl Trial {
    fn of(facts: &Facts, rehearsal: &Rehearsal) -> Self {
        let cost = |Effect { pod, replicas, impact, .. }: &Effect| {
            let (pod, is_loss) = (&facts.pods[*pod], impact.is_loss());
            let of = if is_loss { pod.key() } else { pod.workload_key() };
            ((of.clone(), is_loss), Cost { impact: *impact, of, replicas: *replicas, has_volumes: pod.has_claims() })
        };
        let deadlocks = deadlocks(facts, Some(rehearsal), None, &Unknowns::default());
        Self {
            is_locked_out: deadlocks.iter().any(|deadlock| deadlock.node.is_none()),
            deadlocked: deadlocks.into_iter().map(|deadlock| deadlock.workload).collect(),
            obstacles: rehearsal.stalls.iter().map(|stall| stall.obstacle.clone()).collect(),
            budgets: rehearsal.stalls.iter().filter_map(|stall| stall.obstacle.budget().cloned()).collect(),
            costs: rehearsal.effects.iter().map(cost).collect(),
        }
    }

    fn has(&self, obstacle: &Obstacle) -> bool {
        let is_held_alike = |other: &Obstacle| match (obstacle, other) {
            (Obstacle::Operator(hold), Obstacle::Operator(other)) => hold.has_the_subject_of(other),
            _ => false,
        };
        match obstacle.budget() {
            Some(budget) => self.budgets.contains(budget),
            None => self.obstacles.contains(obstacle) || self.obstacles.iter().any(is_held_alike),
        }
    }

    /// Those of another trial's costs that this one does not have, the worst first.
    fn added<'c>(&self, costs: impl IntoIterator<Item = (&'c (Key, bool), &'c Cost)>) -> Vec<Cost> {
        let new =
            costs.into_iter().filter(|(key, cost)| self.costs.get(key).is_none_or(|old| cost.impact > old.impact));
        let mut costs: Vec<Cost> = new.map(|(_, cost)| cost.clone()).collect();
        costs.sort_by(|a, b| b.impact.cmp(&a.impact).then_with(|| a.of.cmp(&b.of)));
        costs
    }
}

impl Case<'_> {
    fn next(&self) -> Option<&Remedy> {
        self.ladders.front()?.first()
    }

    fn accept_advice(&mut self) {
        while let Some(remedy @ Remedy::Advice(_)) = self.next().cloned() {
            self.offers.push(Offer { remedy, costs: Rc::default() });
            self.ladders.pop_front();
        }
    }

    /// `all_costs` are given for a remedy that changes every drain.
    fn judge(&mut self, facts: &Facts, before: &Trial, after: &Trial, all_costs: Option<Rc<[Cost]>>) {
        let Some(mut ladder) = self.ladders.pop_front() else { return };
        let remedy = ladder.remove(0);
        if after.has(self.obstacle) {
            if !ladder.is_empty() {
                self.ladders.push_front(ladder);
            }
            return;
        }
        // An added replica is not ready in the trial, but it is what keeps a webhook answering.
        let mut deadlocked = after.deadlocked.difference(&before.deadlocked);
        if before.is_locked_out
            || (!matches!(remedy, Remedy::Scale { .. })
                && deadlocked.any(|workload| is_shared(&remedy) || self.workloads(facts).contains(workload)))
        {
            return;
        }
        let costs = all_costs.unwrap_or_else(|| {
            let own = self.workloads(facts).into_iter().filter_map(|key| after.costs.get_key_value(&(key, false)));
            let mut costs = before.added(own);
            // The added replicas make up for the one that is evicted.
            costs.retain(|cost| !(matches!(remedy, Remedy::Scale { .. }) && cost.impact == Impact::Degraded(1)));
            costs.into()
        });
        self.offers.push(Offer { remedy, costs });
    }

    /// The workloads that its remedies bear on.
    fn workloads(&self, facts: &Facts) -> BTreeSet<Key> {
        let budget = self.obstacle.budget().and_then(|key| facts.get(|layer| &layer.budgets, key));
        let pods = budget.map(|budget| selected(facts, budget)).unwrap_or_default();
        pods.iter().chain(&self.pods).map(|id| facts.pods[*id].workload_key()).collect()
    }
}

/// Whether it changes every drain, and so needs a trial of its own.
fn is_shared(remedy: &Remedy) -> bool {
    matches!(remedy, Remedy::Flag(_) | Remedy::OneNodeAtATime | Remedy::LonghornPolicy { .. })
}

fn is_last_resort(remedy: &Remedy) -> bool {
    matches!(
        remedy,
        Remedy::Flag(Flag::DisableEviction)
            | Remedy::PostgresWithoutBudgets(_)
            | Remedy::LonghornPolicy { policy: AlwaysAllow, .. }
    )
}

/// The cases whose next remedies are tried together: those that change different objects, or else one shared remedy.
fn next_batch(cases: &[Case]) -> Vec<usize> {
    let next = || cases.iter().enumerate().filter_map(|(at, case)| Some((at, case, case.next()?)));
    let mut budgets = BTreeSet::new();
    let apart = next()
        .filter(|(_, case, remedy)| !is_shared(remedy) && case.obstacle.budget().is_none_or(|key| budgets.insert(key)));
    let apart: Vec<usize> = apart.map(|(at, ..)| at).collect();
    match next().next() {
        Some((.., shared)) if apart.is_empty() => {
            next().filter(|(.., remedy)| *remedy == shared).map(|(at, ..)| at).collect()
        }
        _ => apart,
    }
}

fn run(facts: &Facts, request: &Request, remedies: &BTreeSet<&Remedy>) -> Trial {
    let (mut edits, mut request) = (Edits::default(), request.clone());
    for remedy in remedies {
        apply(remedy, facts, &mut edits, &mut request);
    }
    let copy = facts.with(&edits);
    Trial::of(&copy, &rehearse_without_proof(&Placement::new(&copy), &request))
}

fn apply(remedy: &Remedy, facts: &Facts, edits: &mut Edits, request: &mut Request) {
    let options = &mut request.round.options;
    let number = |count: i64| i32::try_from(count).ok().map(|count| Scalar::Number(count.into()));
    match remedy {
        Remedy::Flag(Flag::Force) => options.force = true,
        Remedy::Flag(Flag::IgnoreDaemonSets) => options.ignore_daemon_sets = true,
        Remedy::Flag(Flag::DeleteEmptyDirData) => options.delete_emptydir_data = true,
        Remedy::Flag(Flag::DisableEviction) => options.disable_eviction = true,
        Remedy::Flag(Flag::SkipWaitForDelete) => options.skip_wait_for_delete_timeout = Flag::SKIP_WAIT_SECONDS,
        Remedy::OneNodeAtATime => request.round.concurrency = 1,
        Remedy::DeleteFinishedPods(pods) => {
            let ids = pods.iter().filter_map(|key| facts.pods.find(&key.namespace, &key.name));
            for at in ids.flat_map(|id| facts.budgets_over(&facts.pods[id])) {
                edits.budget(facts, &facts.budgets[*at].metadata.key(), |_| {});
            }
            edits.deleted_pods.extend(pods.iter().cloned());
        }
        Remedy::EvictUnhealthyPods(key) => {
            edits.budget(facts, key, |budget| budget.spec.unhealthy_pod_eviction_policy = "AlwaysAllow".into());
        }
        Remedy::SetLimit(key, limit) => edits.budget(facts, key, |Budget { spec, .. }| {
            (spec.min_available, spec.max_unavailable) = match *limit {
                Limit::MinAvailable(least) => (number(least), None),
                Limit::MaxUnavailable(most) => (None, number(most)),
            };
        }),
        Remedy::Scale { workload, replicas, .. } => {
            let replica = facts.pods.samples().find(|pod| pod.is_live() && pod.workload_key() == *workload);
            if let Some((replica, (_, workload))) = replica.and_then(|pod| Some((pod, workload_of(facts, pod, false)?)))
            {
                edits.add_replicas(facts, workload, replica, *replicas);
            }
        }
        other => apply_for_operator(other, facts, edits),
    }
}
