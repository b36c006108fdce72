//! Brings one Plan's conditions, report and Events in line with the latest evaluation.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use planwatch_engine::model::Plan;
use planwatch_engine::stored::Record;
use planwatch_engine::{Gaps, Report};
use planwatch_source::Error;

use super::conditions::{self, Written};
use super::context::Context;
use super::other_writer::OtherWriter;
use super::reports::{self, Stored};
use super::retry::Retry;
use super::{events, plans};
use crate::record::{
    Conditions, Debounce, Early, GracePeriod, Observation, advance, announce, continue_with, hold, note_reports_only,
};

/// SUC goes first with a new or edited Plan: a write during its first pass costs an extra paused Job.
const HEAD_START: Duration = Duration::from_secs(2);
/// How long to wait for the stored record. Without it, a restarted process would report an existing fault as healthy.
const LOAD_TIMEOUT: Duration = Duration::from_secs(30);
/// Progress alone rewrites a report at most this often.
const PROGRESS_EVERY: Duration = Duration::from_secs(1);

/// The controller's state for one Plan. Each kind of write backs off alone, so one that is refused holds up no other.
pub struct Publisher {
    pub uid: String,
    pub record: Record,
    generation: Option<i64>,
    edited: Instant,
    /// Whether `stored` can be trusted to be what the API server has.
    pub loaded: bool,
    stored: Option<Stored>,
    stored_at: Option<Instant>,
    debounce: Debounce,
    early: Early,
    /// What the latest evaluation could not see.
    gaps: Gaps,
    other_writer: OtherWriter,
    conditions: Retry,
    report: Retry,
    events: Retry,
}

impl Publisher {
    pub fn new(plan: &Plan) -> Self {
        Self {
            uid: plan.metadata.uid.clone(),
            record: Record::default(),
            generation: plan.metadata.generation,
            edited: Instant::now(),
            loaded: false,
            stored: None,
            stored_at: None,
            debounce: Debounce::default(),
            early: Early::default(),
            gaps: Gaps::default(),
            other_writer: OtherWriter::default(),
            conditions: Retry::default(),
            report: Retry::default(),
            events: Retry::default(),
        }
    }

    /// Reads the stored report if need be, and says whether that changed the record.
    pub async fn load(&mut self, cx: &Context<'_>, plan: &Plan) -> bool {
        if self.loaded || !self.report.is_due() {
            return false;
        }
        let outcome = load_report(cx, plan).await;
        let Ok(stored) = outcome else {
            self.report.note(outcome, "report", plan.name(), cx.metrics);
            return false;
        };
        // Another process, or an earlier one, has moved the record on. A report that was only deleted has not.
        let known = self.stored.as_ref().map(|known| &known.record);
        let foreign = stored
            .as_ref()
            .map(|stored| &stored.record)
            .filter(|found| Some(*found) != known && **found != Record::default());
        // One of the two processes is behind. If it is this one, it must not send Events for an outdated state.
        if known.is_some() && foreign.is_some_and(|found| found.findings != self.record.findings) {
            cx.cache.relist();
        }
        let adopted = foreign.map(|found| self.record = found.clone()).is_some();
        continue_with(&mut self.record, plan, Timestamp::now());
        (self.stored, self.loaded) = (stored, true);
        adopted
    }

    /// Updates the record from the evaluation. Returns `None` during `HEAD_START`, and while the stored record loads.
    /// An evaluation that `is_early` had no lists, and only adds errors.
    pub fn advance(&mut self, cx: &Context<'_>, plan: &Plan, report: &Report, is_early: bool) -> Option<Conditions> {
        if self.generation != plan.metadata.generation {
            (self.generation, self.edited) = (plan.metadata.generation, Instant::now());
        }
        let verdict = report
            .plans
            .iter()
            .find(|verdict| (&*verdict.namespace, &*verdict.name) == (plan.namespace(), plan.name()))?;
        let is_blank = !self.loaded && self.record.observed_generation.is_none();
        if self.edited.elapsed() < if is_blank { LOAD_TIMEOUT } else { HEAD_START } {
            return None;
        }
        self.gaps.clone_from(&verdict.gaps);
        let node_changes = &cx.cache.lock().node_changes;
        let seen = Observation {
            plan,
            verdict,
            not_checked: &report.not_checked,
            node_changes,
            grace: cx.settings.grace,
            now: Timestamp::now(),
        };
        if is_early {
            return self.early.advance(&mut self.record, &seen);
        }
        Some(advance(&mut self.record, &seen, &mut self.debounce))
    }

    pub async fn write_conditions(&mut self, cx: &Context<'_>, plan: &Plan, desired: &Conditions) {
        let reports_only = *cx.reports_only.borrow();
        note_reports_only(&mut self.record, plan, reports_only);
        if reports_only.is_some() {
            (self.conditions, self.other_writer) = Default::default();
            return hold::note_hold(&mut self.record, plan, None);
        }
        let differ = !desired.are_on(plan);
        if !self.other_writer.allows(cx.cache, plan, desired) {
            return;
        }
        let relevant = differ || self.record.awaits_a_retry();
        // The cache says when not to bother. Only a live list says when it is safe.
        let mut held = relevant.then(|| hold::reason(plan, &cx.cache.lock().snapshot, Timestamp::now())).flatten();
        if differ && held.is_none() {
            if !self.conditions.is_due() || !self.other_writer.pause.is_due() {
                return;
            }
            let outcome = conditions::write(cx.cluster, plan, Some(desired)).await;
            match self.conditions.note(outcome, "conditions", plan.name(), cx.metrics) {
                Some(Written::Done) => {
                    cx.metrics.wrote("conditions");
                    self.other_writer.wrote(plan);
                    tracing::info!(plan = %plan.metadata.key(), schedulable = desired.schedulable.status, diagnosis = desired.healthy.reason, "wrote the conditions");
                }
                Some(Written::Held(why)) => held = Some(why),
                Some(Written::Unchanged | Written::Outdated) | None => {}
            }
        }
        hold::note_hold(&mut self.record, plan, held);
    }

    pub async fn write_report_and_events(&mut self, cx: &Context<'_>, plan: &Plan) {
        announce(&mut self.record, plan, &self.gaps, Timestamp::now());
        // After a conflict, another process owns the outbox. After any other failure, send the Events anyway.
        if !self.store(cx, plan).await || self.record.memory.outbox.queue.is_empty() {
            return;
        }
        while let Some(event) = self.record.memory.outbox.queue.first().filter(|_| self.events.is_due()) {
            let outcome = events::send(cx.cluster, event, Some(plan.namespace())).await;
            let is_invalid = outcome.as_ref().is_err_and(|error| matches!(error.code(), Some(400 | 422)));
            match self.events.note(outcome, "event", plan.name(), cx.metrics) {
                Some(true) => cx.metrics.wrote("event"),
                None if !is_invalid => break,
                _ => {}
            }
            self.record.memory.outbox.queue.remove(0);
        }
        self.store(cx, plan).await;
    }

    /// Stores the record if it has changed. False means that it lost a race.
    async fn store(&mut self, cx: &Context<'_>, plan: &Plan) -> bool {
        let known = self.stored.as_ref().filter(|stored| !stored.needs_migration()).map(|stored| &stored.record);
        let record = &self.record;
        let only_progress = known.is_some_and(|known| {
            (&known.findings, &known.memory.outbox, known.held)
                == (&record.findings, &record.memory.outbox, record.held)
        });
        // While findings settle, the counts that changed with them wait too.
        let resting = !self.debounce.is_settled() || self.stored_at.is_some_and(|at| at.elapsed() < PROGRESS_EVERY);
        let too_soon = only_progress && resting;
        if !self.loaded || !self.report.is_due() || known == Some(record) || too_soon {
            return true;
        }
        let outcome = reports::store(cx.cluster, &plan.metadata.key(), self.stored.as_ref(), record).await;
        let conflict = outcome.as_ref().is_err_and(|error| error.code() == Some(409));
        let written = self.report.note(outcome, "report", plan.name(), cx.metrics);
        self.loaded = written.is_some();
        if self.loaded {
            self.stored = written;
            cx.metrics.wrote("report");
            tracing::debug!(plan = %plan.metadata.key(), "wrote the report");
            self.stored_at = Some(Instant::now());
        }
        !conflict
    }

    /// Whether there is work that only time holds back.
    pub fn is_busy(&self) -> bool {
        self.stored.as_ref().is_none_or(|stored| stored.record != self.record)
            || self.edited.elapsed() < HEAD_START * 2
            || self.record.memory.grace.is_ticking()
            || self.other_writer.is_waiting()
            || !(self.loaded && self.debounce.is_settled())
            || self.conditions.is_owed()
            || self.events.is_owed()
    }
}

/// Fails with a conflict if the report is that of a deleted or replaced Plan, and this process' watch has not shown that yet.
async fn load_report(cx: &Context<'_>, plan: &Plan) -> Result<Option<Stored>, Error> {
    let key = plan.metadata.key();
    let stored = reports::load(cx.cluster, &key).await?;
    let differs =
        |stored: &Stored| stored.record.is_of_earlier_plan(&plan.metadata.uid) || stored.record.is_of_deleted_plan();
    if stored.as_ref().is_some_and(differs)
        && plans::live_uid(cx.cluster, &key).await?.as_ref() != Some(&plan.metadata.uid)
    {
        return Err(Error::Refused { code: 409, message: format!("Plan {key} has been deleted") });
    }
    Ok(stored)
}
