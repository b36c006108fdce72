//! Follows the wanted Plans until all are done or one has stalled.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use planwatch_controller::{GracePeriod, remember};
use planwatch_engine::model::Plan;
use planwatch_engine::stored::{Grace, Record};
use planwatch_engine::{Finding, Ignore, Key, PlanVerdict, Report, Trait, Uptake, text};
use planwatch_source::Monitor;
use tokio::signal::unix::SignalKind;

use super::progress::{self, Line};
use super::screen::Screen;
use crate::names::Wanted;
use crate::render::{table, wait::Ending};
use crate::{Error, console};

const TICK: Duration = Duration::from_millis(250);
/// How often the pods are read once only they are waited for.
const REREAD: Duration = Duration::from_secs(3);
/// An edit may be the very fix, and SUC needs a moment to replace the Job that failed without it.
const HEAD_START: SignedDuration = SignedDuration::from_secs(2);
/// A finding is mentioned after this fraction of its grace, since every healthy rollout has some for a moment.
const NOTICE: i32 = 10;

#[derive(Clone, Copy, PartialEq)]
pub enum End {
    Done,
    Stalled,
    TimedOut,
    Signal(SignalKind),
}

pub struct Follower<'a> {
    wanted: Wanted<'a>,
    ignore: &'a [Ignore],
    grace: SignedDuration,
    plans: BTreeMap<Key, Followed>,
    /// The last one that was current, cut down to the wanted Plans.
    report: Report,
    /// Why the cluster cannot be seen just now.
    unreachable: Option<String>,
    /// The time by which findings age. It stops while the cluster cannot be read.
    clock: Timestamp,
}

#[derive(Default)]
struct Followed {
    /// The Plan's UID and generation, and when those were first seen.
    spec: (String, Option<i64>),
    edited: Timestamp,
    /// What it knows of Jobs whose pods are gone.
    record: Record,
    grace: Grace,
    notice: Grace,
    noticed: Vec<Finding>,
    is_stalled: bool,
}

/// A Plan that does not decode has no standing, and its one finding says why.
fn obstacles(verdict: &PlanVerdict) -> &[Finding] {
    verdict.standing.as_ref().map_or(&verdict.findings, |standing| &standing.obstacles)
}

impl Followed {
    fn advance(&mut self, plan: &Plan, verdict: &mut PlanVerdict, grace: SignedDuration, now: Timestamp) {
        let spec = (plan.metadata.uid.clone(), plan.metadata.generation);
        if self.spec != spec {
            (self.spec, self.edited) = (spec, now);
        }
        remember(&mut self.record, plan, verdict, Timestamp::now());
        let found = obstacles(verdict);
        let noticed = self.notice.filter(found, &[], grace / NOTICE, now);
        let is_harm = |finding: &Finding| finding.reason.has(Trait::Harm);
        let is_noticed =
            |finding: &&Finding| noticed.iter().any(|own| own.reason == finding.reason) && !is_harm(finding);
        self.noticed = found.iter().filter(is_noticed).cloned().collect();
        let overdue = self.grace.filter(found, &[], grace, now);
        let has_stood = !overdue.is_empty();
        // Until its grace has passed, a node is only restarting and a pod only starting.
        let is_overdue = |finding: &Finding| overdue.iter().any(|own| own.fingerprint == Some(finding.fingerprint()));
        if let Some(standing) = &mut verdict.standing {
            standing.obstacles.retain(|finding| !is_harm(finding) || is_overdue(finding));
        }
        self.is_stalled = has_stood && now.duration_since(self.edited) >= HEAD_START;
    }
}

impl<'a> Follower<'a> {
    pub fn new(wanted: Wanted<'a>, ignore: &'a [Ignore], grace: SignedDuration) -> Self {
        let unreachable = Some("it has not been read yet".into());
        Self {
            wanted,
            ignore,
            grace,
            plans: BTreeMap::new(),
            report: Report::default(),
            unreachable,
            clock: Timestamp::UNIX_EPOCH,
        }
    }

    pub async fn follow(&mut self, mut monitor: Monitor, screen: &mut Screen) -> Result<End, Error> {
        let mut last_seen: Option<Instant> = None;
        let mut last_read: Option<Instant> = None;
        loop {
            let remembered = self.plans.iter().map(|(key, followed)| (key.clone(), followed.record.remembered()));
            monitor.remember(remembered.collect(), false);
            // Pods are listed, not watched, and a list from before the last drain would show them all ready.
            let is_through = !self.plans.is_empty() && self.report.plans.iter().all(progress::has_done_its_nodes);
            let is_fresh = is_through && last_read.is_none_or(|read| read.elapsed() >= REREAD);
            if is_fresh {
                monitor.expire_lists();
            }
            let cache = monitor.cache.clone();
            let update = cache.unless_silent(monitor.update()).await.flatten();
            if let Some(update) = &update {
                last_read = is_fresh.then(Instant::now).or(last_read);
                self.clock += last_seen.replace(Instant::now()).map(|seen| seen.elapsed()).unwrap_or_default();
                self.take_in(&monitor.report, &update.plans)?;
            } else {
                last_seen = None;
                self.unreachable = Some(cache.lock().stale().unwrap_or("reading it again").into());
            }
            if !self.plans.is_empty() {
                screen.show(&self.progress())?;
            }
            if let Some(update) = update {
                if is_fresh && self.report.plans.iter().all(progress::is_done) {
                    return Ok(End::Done);
                }
                if self.plans.values().any(|followed| followed.is_stalled) && !monitor.awaits_a_log() {
                    return Ok(End::Stalled);
                }
                // Resting as long as the evaluation took lets a burst of changes gather.
                tokio::time::sleep(update.cost).await;
            }
            _ = tokio::time::timeout(TICK, cache.changed.notified()).await;
        }
    }

    fn take_in(&mut self, report: &Report, plans: &[Plan]) -> Result<(), Error> {
        let keys: Vec<Key> = plans.iter().map(|plan| plan.metadata.key()).collect();
        if let Some(gone) = self.plans.keys().find(|key| !keys.contains(key)) {
            return Err(Error::Input(format!("the Plan {gone} was deleted during the wait")));
        }
        self.wanted.find_in(&keys)?;
        if self.plans.is_empty() {
            let faults = self.ignore.iter().filter_map(|ignore| ignore.fault(&keys));
            faults.for_each(|fault| console::say(&format!("warning: {fault}")));
        }
        (self.report, self.unreachable) = (report.clone(), None);
        self.report.narrow(|plan| self.wanted.has(plan) && keys.contains(plan));
        if self.report.plans.is_empty() {
            let place = self.wanted.namespace.map(|name| format!(" in namespace {name}")).unwrap_or_default();
            return Err(Error::Input(format!("there is no Plan{place} to wait for")));
        }
        for verdict in &mut self.report.plans {
            if let Some(gap) = verdict.gaps.of_scheduling() {
                return Err(Error::Input(gap.why.clone()));
            }
            if let Some(plan) = plans.iter().find(|plan| plan.metadata.key() == verdict.key()) {
                self.plans.entry(verdict.key()).or_default().advance(plan, verdict, self.grace, self.clock);
            }
        }
        Ok(())
    }

    fn progress(&self) -> Vec<Line> {
        let now = Timestamp::now();
        let of_plan = |verdict: &PlanVerdict| {
            let noticed = self.plans.get(&verdict.key()).map_or(&[][..], |followed| &followed.noticed);
            progress::of_plan(&table::name(&self.report, verdict), verdict, noticed, now)
        };
        self.unreachable
            .as_deref()
            .map(progress::unreachable)
            .into_iter()
            .chain(self.report.plans.iter().flat_map(of_plan))
            .collect()
    }

    pub fn hide_logs(&mut self) {
        self.report.hide_logs();
    }

    pub fn ending(&self, end: End, timeout: Duration) -> Ending<'_> {
        let names = |is_meant: &dyn Fn(&PlanVerdict) -> bool| {
            let meant = self.report.plans.iter().filter(|verdict| is_meant(verdict));
            text::some(&meant.map(|verdict| table::name(&self.report, verdict)).collect::<Vec<_>>(), 5)
        };
        let is_stalled =
            |verdict: &PlanVerdict| self.plans.get(&verdict.key()).is_some_and(|followed| followed.is_stalled);
        let is_assumed = |verdict: &PlanVerdict| {
            verdict.standing.as_ref().is_some_and(|standing| standing.uptake == Uptake::Assumed)
        };
        let verdict = match end {
            End::Done if self.report.plans.iter().any(is_assumed) => format!(
                "Done: {}. Not confirmed: SUC is running, but nothing shows that it has seen the last change to {}.",
                names(&|_| true),
                names(&is_assumed)
            ),
            End::Done => format!("Done: {}.", names(&|_| true)),
            End::Stalled if self.report.plans.iter().filter(|own| is_stalled(own)).all(progress::has_done_harm) => {
                format!("The cluster has not come back: {}.", names(&is_stalled))
            }
            End::Stalled => format!("Will not finish: {}.", names(&is_stalled)),
            End::TimedOut => {
                format!("Not done after {}.", text::duration(timeout.as_secs().try_into().unwrap_or(i64::MAX)))
            }
            End::Signal(_) => "Stopped waiting. That does not stop the rollout.".into(),
        };
        let unchecked = self.report.plans.iter().find_map(|verdict| verdict.standing.as_ref()?.unchecked.as_ref());
        let verdict = match unchecked.filter(|_| end == End::Done) {
            Some(why) => format!("{verdict} Workloads were not checked: {why}."),
            None => verdict,
        };
        let has_failed = matches!(end, End::Stalled | End::TimedOut);
        let blocked = self.report.plans.iter().filter(|verdict| has_failed && !obstacles(verdict).is_empty());
        Ending {
            progress: self.progress().into_iter().filter(|line| !(has_failed && line.is_finding)).collect(),
            findings: blocked.map(|verdict| (table::name(&self.report, verdict), obstacles(verdict))).collect(),
            not_checked: if has_failed { &self.report.not_checked } else { &[] },
            verdict,
        }
    }
}
