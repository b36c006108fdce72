//! Brings one Plan's conditions, report and Events in line with the latest evaluation.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use planwatch_engine::model::Plan;
use planwatch_engine::{Reason, Report, retry_command, text};
use planwatch_source::{Cache, Cluster, Error};

use crate::conditions::{self, Verdicts, Written};
use crate::metrics::Metrics;
use crate::record::{Observation, Record, Unsettled};
use crate::reports::{self, Stored};
use crate::rival::Rival;
use crate::{Settings, hold, news};

/// SUC goes first with a new or edited Plan: a write during its first pass costs an extra paused Job.
const HEAD_START: Duration = Duration::from_secs(2);
const FIRST_RETRY: Duration = Duration::from_millis(200);
const LAST_RETRY: Duration = Duration::from_secs(10);
/// Without its stored record a restarted process would call a standing fault healthy, so it waits this long for that.
const RECALL: Duration = Duration::from_secs(30);
/// Progress alone rewrites a report at most this often.
const PROGRESS_EVERY: Duration = Duration::from_secs(1);

pub struct Context<'a> {
    pub cluster: &'a Cluster,
    pub cache: &'a Cache,
    pub settings: &'a Settings,
    pub metrics: &'a Metrics,
}

pub struct Backoff {
    pause: Duration,
    until: Instant,
}

impl Default for Backoff {
    fn default() -> Self {
        Self { pause: Duration::ZERO, until: Instant::now() }
    }
}

impl Backoff {
    pub fn is_over(&self) -> bool {
        Instant::now() >= self.until
    }

    /// Starts the next, longer pause, and gives its length.
    pub fn lengthen(&mut self) -> Duration {
        self.pause = (self.pause * 2).clamp(FIRST_RETRY, LAST_RETRY);
        self.until = Instant::now() + self.pause;
        self.pause
    }

    /// Notes how a write went. A conflict is a lost race, which the next pass runs again.
    pub fn note<T>(
        &mut self,
        outcome: Result<T, Error>,
        what: &'static str,
        about: &str,
        metrics: &Metrics,
    ) -> Option<T> {
        match &outcome {
            Ok(_) => self.pause = Duration::ZERO,
            Err(error) => {
                self.lengthen();
                if error.code() != Some(409) {
                    metrics.failed(what);
                    tracing::warn!(
                        about,
                        "cannot write the {what}, and will try again: {}",
                        text::plain(&error.to_string())
                    );
                }
            }
        }
        outcome.ok()
    }
}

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
    unsettled: Unsettled,
    rival: Rival,
    conditions: Backoff,
    report: Backoff,
    events: Backoff,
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
            unsettled: Unsettled::default(),
            rival: Rival::default(),
            conditions: Backoff::default(),
            report: Backoff::default(),
            events: Backoff::default(),
        }
    }

    /// Reads the stored report if need be, and says whether that changed the record.
    pub async fn load(&mut self, cx: &Context<'_>, plan: &Plan) -> bool {
        if self.loaded || !self.report.is_over() {
            return false;
        }
        let outcome = reports::load(cx.cluster, plan).await;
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
        // One of the two processes is behind. If it is this one, it must not announce the past as news.
        if known.is_some() && foreign.is_some_and(|found| found.findings != self.record.findings) {
            cx.cache.relist();
        }
        let adopted = foreign.map(|found| self.record = found.clone()).is_some();
        (self.stored, self.loaded) = (stored, true);
        adopted
    }

    /// Takes in the evaluation. Gives nothing while SUC has its head start, or the stored record is awaited.
    pub fn advance(&mut self, cx: &Context<'_>, plan: &Plan, report: &Report) -> Option<Verdicts> {
        if self.generation != plan.metadata.generation {
            (self.generation, self.edited) = (plan.metadata.generation, Instant::now());
        }
        let verdict = report
            .plans
            .iter()
            .find(|verdict| (&*verdict.namespace, &*verdict.name) == (plan.namespace(), plan.name()))?;
        let is_blank = !self.loaded && self.record.observed_generation.is_none();
        if self.edited.elapsed() < if is_blank { RECALL } else { HEAD_START } {
            return None;
        }
        let node_changes = &cx.cache.lock().node_changes;
        let seen = Observation {
            plan,
            verdict,
            not_checked: &report.not_checked,
            node_changes,
            grace: cx.settings.grace,
            now: Timestamp::now(),
        };
        Some(self.record.advance(&seen, &mut self.unsettled))
    }

    pub async fn write_conditions(&mut self, cx: &Context<'_>, plan: &Plan, verdicts: &Verdicts) {
        let differ = !verdicts.are_on(plan);
        if !self.rival.allows(cx.cache, plan, verdicts) {
            return;
        }
        let stranded = self.record.findings.iter().any(|finding| finding.reason == Reason::RetryNeeded);
        let relevant = cx.settings.plan_status && (differ || stranded);
        // The cache says when not to bother. Only a live list says when it is safe.
        let mut held = relevant.then(|| hold::reason(plan, &cx.cache.lock().snapshot, Timestamp::now())).flatten();
        if relevant && differ && held.is_none() {
            if !self.conditions.is_over() || !self.rival.pause.is_over() {
                return;
            }
            let outcome = conditions::write(cx.cluster, plan, Some(verdicts)).await;
            match self.conditions.note(outcome, "conditions", plan.name(), cx.metrics) {
                Some(Written::Done) => {
                    cx.metrics.wrote("conditions");
                    self.rival.wrote(plan);
                    tracing::info!(plan = %plan.metadata.key(), schedulable = verdicts.schedulable.status, diagnosis = verdicts.healthy.reason, "wrote the conditions");
                }
                Some(Written::Held(why)) => held = Some(why),
                Some(Written::Unchanged | Written::Outdated) | None => {}
            }
        }
        self.record.held = held.is_some();
        self.record.retry_command = if held.is_some() || stranded { retry_command(plan) } else { String::new() };
        self.record.held_because = held.unwrap_or_default();
    }

    pub async fn write_report_and_events(&mut self, cx: &Context<'_>, plan: &Plan) {
        news::decide(&mut self.record, plan, Timestamp::now());
        // After a conflict the outbox is another process' to decide. After any other failure the Events matter more.
        if !self.store(cx, plan).await || self.record.memory.news.outbox.is_empty() {
            return;
        }
        while let Some(notice) = self.record.memory.news.outbox.first().filter(|_| self.events.is_over()) {
            let outcome = notice.send(cx.cluster, Some(plan.namespace())).await;
            let hopeless = outcome.as_ref().is_err_and(|error| matches!(error.code(), Some(400 | 422)));
            match self.events.note(outcome, "event", plan.name(), cx.metrics) {
                Some(true) => cx.metrics.wrote("event"),
                None if !hopeless => break,
                _ => {}
            }
            self.record.memory.news.outbox.remove(0);
        }
        self.store(cx, plan).await;
    }

    /// Stores the record if it has changed. False means that it lost a race.
    async fn store(&mut self, cx: &Context<'_>, plan: &Plan) -> bool {
        let (record, known) = (&self.record, self.stored.as_ref().map(|stored| &stored.record));
        let only_progress = known.is_some_and(|known| {
            (&known.findings, &known.memory.news, known.held) == (&record.findings, &record.memory.news, record.held)
        });
        // While findings settle, the counts that changed with them wait too.
        let resting = !self.unsettled.is_settled() || self.stored_at.is_some_and(|at| at.elapsed() < PROGRESS_EVERY);
        let too_soon = only_progress && resting;
        if !self.loaded || !self.report.is_over() || known == Some(record) || too_soon {
            return true;
        }
        let outcome = reports::store(cx.cluster, plan, &mut self.stored, record).await;
        let conflict = outcome.as_ref().is_err_and(|error| error.code() == Some(409));
        self.loaded = self.report.note(outcome, "report", plan.name(), cx.metrics).is_some();
        if self.loaded {
            cx.metrics.wrote("report");
            self.stored_at = Some(Instant::now());
        }
        !conflict
    }

    /// Whether there is work that only time holds back.
    pub fn is_busy(&self) -> bool {
        self.stored.as_ref().is_none_or(|stored| stored.record != self.record)
            || self.edited.elapsed() < HEAD_START * 2
            || self.record.memory.grace.is_ticking()
            || self.rival.is_waiting()
            || !(self.loaded
                && self.unsettled.is_settled()
                && self.conditions.pause.is_zero()
                && self.events.pause.is_zero())
    }
}
