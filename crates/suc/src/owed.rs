//! The move that SUC would have made by now, were it working.

use jiff::Timestamp;
use planwatch_cluster::Clock;
use serde::Serialize;

use crate::duration::go_duration;
use crate::hash;
use crate::model::{Condition, Plan, PlanSpec, UpgradeJob};
use crate::selection::Progress;
use crate::state::{GRACE, PlanState};
use crate::window::Window;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Move {
    PickUpPlan,
    PickUpVersion { wanted: String, current: String },
    PickUpEdit,
    MarkNodeDone,
    ResumeJob,
    FillSlot,
    ReleaseSlot,
}

pub struct Owed<'a> {
    pub what: Move,
    pub node: Option<&'a str>,
    pub since: Option<Timestamp>,
    /// Tells this move from the next, so that the moments of many healthy handovers do not add up.
    pub identity: String,
}

pub fn owed_move<'a>(state: &PlanState<'a>) -> Option<Owed<'a>> {
    let plan = state.plan;
    if ["Validated", "LatestResolved"].iter().any(|kind| plan.condition(kind).is_some_and(Condition::is_false)) {
        return None;
    }
    unread_spec(plan).or_else(|| plan.hash().and_then(|_| unanswered_job(state).or_else(|| unfilled_slot(state))))
}

pub fn unread_spec<'a>(plan: &Plan) -> Option<Owed<'a>> {
    let status = &plan.status;
    // Older SUCs know no digest annotation, so only a plain hash can be held against theirs.
    let is_plain = plan.digests.as_ref().is_some_and(|digests| digests.hashed_fields.is_empty());
    let is_stale =
        |expected: String| is_plain && expected.len() == status.latest_hash.len() && expected != status.latest_hash;
    let what = match plan.hash() {
        None if status.latest_hash.is_empty() => Move::PickUpPlan,
        None => Move::PickUpVersion { wanted: plan.spec.version.clone(), current: status.latest_version.clone() },
        Some(hash) if plan.expected_hash().is_some_and(is_stale) || lacks_secrets(plan, hash) => Move::PickUpEdit,
        Some(_) => return None,
    };
    let identity = format!("generation {}", plan.metadata.generation.unwrap_or_default());
    Some(Owed { what, node: None, since: plan.edited_at(), identity })
}

/// Whether SUC's hash is the one that the Plan would have without its Secrets, which SUC hashes too.
fn lacks_secrets(plan: &Plan, hash: &str) -> bool {
    !hash::hashed_secrets(&plan.spec).is_empty() && {
        let without = Plan { spec: PlanSpec { secrets: Vec::new(), ..plan.spec.clone() }, ..plan.clone() };
        without.expected_hash().is_some_and(|without| without == hash)
    }
}

fn unanswered_job<'a>(state: &PlanState<'a>) -> Option<Owed<'a>> {
    let delay = go_duration(&state.plan.spec.post_complete_delay).unwrap_or_default();
    state.jobs.iter().find_map(|job| {
        let node = state.selected(job.node()).filter(|node| node.progress == Progress::Applying)?.name();
        let (what, since) = if let Some(finish) = job.finish().filter(|_| job.succeeded()) {
            let due = finish.last_transition_time.and_then(|time| time.checked_add(delay).ok());
            let is_due = delay.is_zero() || due.is_some_and(|due| state.facts.has_passed(due));
            (is_due.then_some(Move::MarkNodeDone)?, due)
        } else {
            let is_held = job.is_paused() && job.failure().is_none();
            (is_held.then_some(Move::ResumeJob)?, job.metadata.creation_timestamp)
        };
        Some(Owed { what, node: Some(node), since, identity: node.into() })
    })
}

fn unfilled_slot<'a>(state: &PlanState<'a>) -> Option<Owed<'a>> {
    let (facts, plan) = (state.facts, state.plan);
    let count = |wanted: Progress| state.nodes().filter(|node| node.progress == wanted).count();
    let (held, waiting) = (count(Progress::Applying), count(Progress::Pending));
    let is_free = waiting > 0 && i64::try_from(held).is_ok_and(|held| held < plan.spec.concurrency);
    let what = if is_free && (!plan.status.applying.is_empty() || has_been_open(state)) {
        Move::FillSlot
    } else if held < plan.status.applying.len() && !facts.nodes.is_empty() {
        Move::ReleaseSlot
    } else {
        return None;
    };
    let moved = plan.status.conditions.iter().filter(|condition| Plan::SUC_CONDITIONS.contains(&&*condition.kind));
    let finished = state.jobs.iter().map(|job| job.finish().and_then(|finish| finish.last_transition_time));
    let pending = state.nodes().filter(|node| node.progress == Progress::Pending);
    let joined = pending.map(|node| node.metadata.creation_timestamp).min().flatten();
    let since =
        moved.map(|moved| moved.last_update_time).chain(finished).chain([joined, plan.edited_at()]).max().flatten();
    Some(Owed { what, node: None, since, identity: format!("{} left", held + waiting) })
}

/// SUC looks at a closed window only once a minute, so an opening counts once it is as old as the grace.
fn has_been_open(state: &PlanState) -> bool {
    let facts = state.facts;
    let Some(window) = Window::of(state.plan) else { return true };
    let Ok(window) = window else { return false };
    let wait = if facts.clock == Clock::Caller { GRACE / 4 } else { GRACE };
    let Ok(earlier) = facts.now.checked_sub(wait) else { return false };
    let opened = if window.contains(earlier) { Some(earlier) } else { window.next_opening(earlier) };
    let closes = window.closing(facts.now).filter(|_| window.contains(facts.now));
    let is_due = window.contains(earlier) || opened.is_some_and(|opened| facts.is_older(opened, wait));
    is_due && window.contains(facts.now) && closes.is_none_or(|closes| !facts.has_passed(closes))
}
