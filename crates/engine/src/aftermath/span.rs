//! When a Plan's current rollout ran. Only what broke in that time is blamed on it.

use jiff::{SignedDuration, Timestamp};
use planwatch_suc::{GRACE, PlanState, Progress, STOCK_DEADLINE, Selected};

use crate::context::Context;
use crate::model::{Job, Plan};
use crate::report::past::RecordedRollout;

#[derive(Clone, Copy)]
pub(crate) struct Span<'a> {
    pub start: Timestamp,
    /// When its last Job ended. `None` while one is unfinished.
    pub end: Option<Timestamp>,
    /// What the controller, or `wait`, has noted of it.
    pub recorded: Option<&'a RecordedRollout>,
}

impl<'a> Span<'a> {
    /// `None` if SUC has not begun, or nothing says when it did.
    pub fn of(facts: &Context<'a>, state: &PlanState) -> Option<Self> {
        let plan = state.plan;
        if plan.hash().is_none() || state.nodes().all(|node| node.progress == Progress::Pending) {
            return None;
        }
        // A node that joins later, or is redone, is a rollout of its own.
        let last = facts.recorded_rollout(plan);
        let is_later = |job: &&Job| last.and_then(|last| last.end).is_some_and(|end| created(job) > Some(end));
        let later: Vec<&Job> = state.jobs.iter().copied().filter(is_later).collect();
        let (jobs, recorded) = if later.is_empty() { (&state.jobs, last) } else { (&later, None) };

        let end = if jobs.iter().any(|job| job.finish().is_none()) {
            None
        } else {
            let seen = jobs.iter().filter_map(|job| finished(job)).max().or(recorded.and_then(|own| own.end));
            Some(seen.or_else(|| plan.condition("Complete")?.last_update_time)?)
        };
        let first = jobs.iter().filter_map(|job| created(job)).chain(recorded.map(|own| own.start)).min();
        let is_cleaned_up = |node: &Selected| state.job_on(node.name()).is_none();
        let unseen = state.nodes().filter(|node| node.is_upgraded() && last.is_none()).filter(is_cleaned_up).count();
        let start = match unseen {
            0 => first.or(end)?,
            unseen => earliest_start(state, first.or(end)?, unseen),
        };
        Some(Self { start, end, recorded })
    }

    /// Whether a Job of the rollout can have acted at this moment.
    pub fn holds(&self, moment: Timestamp) -> bool {
        self.start <= moment && self.end.is_none_or(|end| moment <= end)
    }

    /// The same for what follows from a Job, which may show only after it.
    pub fn reaches(&self, moment: Timestamp) -> bool {
        self.start <= moment && self.end.is_none_or(|end| moment.duration_since(end) <= GRACE)
    }
}

pub(super) fn created(job: &Job) -> Option<Timestamp> {
    job.metadata.creation_timestamp
}

pub(super) fn finished(job: &Job) -> Option<Timestamp> {
    job.finish()?.last_transition_time
}

/// The Jobs of some nodes are cleaned up and were not recorded. Each took at most its deadline, after the Plan's edit.
fn earliest_start(state: &PlanState, known: Timestamp, nodes: usize) -> Timestamp {
    let round = SignedDuration::from_secs(state.deadline().unwrap_or(STOCK_DEADLINE)).saturating_add(state.delay());
    let by_deadline = known.checked_sub(round.saturating_mul(state.rounds(nodes))).unwrap_or(known);
    last_edit(state.plan).filter(|edit| *edit <= known).map_or(by_deadline, |edit| edit.max(by_deadline))
}

fn last_edit(plan: &Plan) -> Option<Timestamp> {
    plan.edited_at().or(plan.metadata.creation_timestamp)
}
