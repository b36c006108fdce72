//! Rehearses the next version of each finished Plan now and then, since a channel starts a rollout unannounced.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use planwatch_engine::{Finding, Key, Objects, PlanVerdict, Report, Trait};

/// While a drain is blocked, the rehearsal is repeated this many times as often, so that a fix shows soon.
const HASTE: u32 = 12;

pub(super) struct LookAhead {
    every: Duration,
    last: Instant,
    /// The finished Plans that drain, each with its generation, when they were last rehearsed.
    rehearsed: BTreeMap<Key, Option<i64>>,
    findings: BTreeMap<Key, Vec<Finding>>,
}

fn finished(report: &Report, objects: &Objects) -> BTreeMap<Key, Option<i64>> {
    let is_finished = |plan: &&PlanVerdict| plan.counts.selected > 0 && plan.counts.upgraded == plan.counts.selected;
    let plans = report.plans.iter().filter(is_finished).filter_map(|plan| objects.plans.get(&plan.key()));
    plans.filter(|plan| plan.spec.drain.is_some()).map(|plan| (plan.metadata.key(), plan.metadata.generation)).collect()
}

impl LookAhead {
    pub fn new(every: Duration) -> Self {
        Self { every, last: Instant::now(), rehearsed: BTreeMap::new(), findings: BTreeMap::new() }
    }

    pub fn is_due(&self, report: &Report, objects: &Objects) -> bool {
        let (finished, is_blocked) = (finished(report, objects), self.findings.values().any(|found| !found.is_empty()));
        let is_old = self.last.elapsed() >= if is_blocked { self.every / HASTE } else { self.every };
        finished.iter().any(|(plan, generation)| is_old || self.rehearsed.get(plan) != Some(generation))
    }

    /// `report` is one in which the next versions were rehearsed.
    pub fn keep(&mut self, report: &Report, objects: &Objects) {
        (self.last, self.rehearsed) = (Instant::now(), finished(report, objects));
        let stalls = |plan: &PlanVerdict| {
            plan.findings.iter().filter(|found| found.reason.has(Trait::MayStall)).cloned().collect()
        };
        let plans = report.plans.iter().filter(|plan| self.rehearsed.contains_key(&plan.key()));
        self.findings = plans.map(|plan| (plan.key(), stalls(plan))).collect();
    }

    /// Adds the last rehearsal's findings to the Plans that are still finished.
    pub fn add_to(&mut self, report: &mut Report, objects: &Objects) {
        let finished = finished(report, objects);
        self.rehearsed.retain(|plan, _| finished.contains_key(plan));
        self.findings.retain(|plan, _| finished.contains_key(plan));
        for plan in &mut report.plans {
            plan.findings.extend(self.findings.get(&plan.key()).into_iter().flatten().cloned());
        }
    }
}
