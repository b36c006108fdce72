//! From a request to a rehearsal.

use std::collections::HashSet;

use planwatch_cluster::{Kind, Scope, Unknown, Unknowns};
use planwatch_scheduler::{Placement, storage};

use crate::effects::effects;
use crate::eviction::Drains;
use crate::operators::costs;
use crate::outcome::{Rehearsal, Stall};
use crate::ownership::mover;
use crate::play::{Played, Scheduling, play};
use crate::proof::prove;
use crate::request::Request;
use crate::webhooks::ask_for_webhooks;
use crate::workloads::Workloads;

/// What cannot be known is added to `unknowns`.
pub fn rehearse(placement: &Placement, request: &Request, unknowns: &Unknowns) -> Rehearsal {
    run(placement, request, unknowns, true)
}

/// For a trial, in which any stall counts, whether or not it is certain.
pub(crate) fn rehearse_without_proof(placement: &Placement, request: &Request) -> Rehearsal {
    run(placement, request, &Unknowns::default(), false)
}

fn run(placement: &Placement, request: &Request, unknowns: &Unknowns, with_proof: bool) -> Rehearsal {
    let facts = placement.facts;
    let knows_pods = unknowns.ask(facts.all(Kind::Pod, Scope::Cluster)).is_some() || facts.is_from_files();
    unknowns.ask(facts.all(Kind::PodDisruptionBudget, Scope::Cluster));
    ask_for_webhooks(facts, unknowns);
    let rounds = request.earlier.iter().chain([&request.round]);
    let rounds: Vec<Drains> = rounds.map(|round| Drains::new(placement, request, round, unknowns)).collect();
    let last = &rounds[rounds.len() - 1];
    if last.pods().any(|(_, id)| facts.pods[id].has_claims()) {
        unknowns.ask(storage(facts));
    }
    let has_guarded_pods = last.has_guarded_pods();
    if has_guarded_pods && facts.budgets.iter().any(|budget| budget.is_from_format_1()) {
        let why = "the snapshot is in format 1, which holds no budget's limit and no topology spread: take it again";
        unknowns.add(Unknown::new("DrainBlocked", why));
    }
    let refusals = last.refusals();
    if facts.is_draft() {
        return Rehearsal::default();
    }

    let workloads = Workloads::new(facts);
    let Played { drains, mut stalls, dips } = play(&rounds, &workloads, Scheduling::Likely);
    if has_guarded_pods {
        stalls.extend(only_in_the_worst_case(&stalls, play(&rounds, &workloads, Scheduling::WorstCase).stalls));
    }
    let is_sequential =
        knows_pods && !request.has_other_drains && rounds.iter().all(|round| round.round.is_sequential());
    if with_proof && !stalls.is_empty() {
        let proven = prove(&rounds, &stalls, is_sequential);
        let places: HashSet<_> = proven.iter().map(|stall| (stall.node, stall.obstacle.budget().cloned())).collect();
        stalls.retain(|stall| !places.contains(&(stall.node, stall.obstacle.budget().cloned())));
        stalls.extend(proven);
    }
    stalls.extend(refusals);
    for stall in &mut stalls {
        stall.proven = stall.proven && mover(facts, stall).is_none();
    }
    stalls.extend(last.overdue(&stalls));
    let mut effects = effects(&rounds, &workloads, &drains, &dips, is_sequential);
    costs::correct(last, &mut effects);
    Rehearsal { drains, stalls, effects, guards_data: last.guards_data() }
}

/// The stalls on the budgets that the likely run gets past.
fn only_in_the_worst_case(likely: &[Stall], mut worst: Vec<Stall>) -> Vec<Stall> {
    let known: HashSet<_> = likely.iter().map(|stall| stall.obstacle.budget()).collect();
    worst.retain(|stall| !known.contains(&stall.obstacle.budget()));
    worst
}
