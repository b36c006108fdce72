//! Moves a Plan's record on by one evaluation.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use planwatch_engine::model::Plan;
use planwatch_engine::{JobReport, JobState, NotChecked, PlanVerdict, text};

use super::conditions::{self, Conditions};
use super::debounce::Debounce;
use super::finding::{MOST_NODES, ReportedFinding, cap, keep_logs};
use super::status::Record;
use super::{history, rollouts};

const MOST_FINDINGS: usize = 30;
const MOST_JOBS: usize = 50;

/// One evaluation, as it concerns one Plan.
pub struct Observation<'a> {
    pub plan: &'a Plan,
    pub verdict: &'a PlanVerdict,
    pub not_checked: &'a [NotChecked],
    pub node_changes: &'a BTreeMap<String, String>,
    pub grace: SignedDuration,
    pub now: Timestamp,
}

impl Record {
    /// Takes in an evaluation, and gives the conditions that the Plan should have.
    pub fn advance(&mut self, seen: &Observation, debounce: &mut Debounce) -> Conditions {
        let Observation { plan, verdict, now, .. } = *seen;
        let mut findings = self.memory.grace.filter(&verdict.findings, &self.findings, seen.grace, now);
        self.omitted.findings = cap(&mut findings, MOST_FINDINGS);
        keep_logs(&mut findings, &self.findings);
        let edited = self.observed_generation != plan.metadata.generation;
        self.findings = if edited { findings } else { debounce.settle(&self.findings, findings, now) };
        self.note_jobs(plan, verdict);

        rollouts::update(&mut self.rollouts, plan, verdict, now);

        self.nodes = verdict.counts;
        self.forecast.clone_from(&verdict.forecast);
        let stalls_on = self.forecast.as_mut().and_then(|forecast| forecast.stalls_on.as_mut());
        self.omitted.stalls_on = stalls_on.map_or(0, |nodes| cap(nodes, MOST_NODES));
        let own = plan.metadata.key().to_string();
        self.not_checked = seen
            .not_checked
            .iter()
            .filter(|entry| entry.plan.as_ref().is_none_or(|plan| *plan == own))
            .cloned()
            .collect();
        self.omitted.not_checked = cap(&mut self.not_checked, MOST_FINDINGS);

        let desired = conditions::judge(plan, &self.findings, &self.jobs, &verdict.gaps);
        // A failed Job that comes to light late tells of the past, not of a change to a node.
        let is_of_past = |job: &JobReport| {
            job.state == JobState::Failed && job.cause.is_some_and(|cause| cause.name() == desired.schedulable.reason)
        };
        let turned = self.schedulable == "True" && desired.schedulable.status == "False";
        let drifted = !edited && turned && !self.jobs.iter().any(is_of_past);
        self.plan_uid.clone_from(&plan.metadata.uid);
        self.observed_generation = plan.metadata.generation;
        self.schedulable = desired.schedulable.status.into();
        self.diagnosis.clone_from(&desired.healthy.reason);
        self.message.clone_from(&desired.healthy.message);
        let mut history = std::mem::take(&mut self.history);
        let may_hide = |reason| self.may_hide(reason, &verdict.gaps);
        let dropped = history::update(&mut history, self, verdict.versions.target.as_deref(), may_hide, now);
        self.omitted.history = self.omitted.history.saturating_add(dropped);
        self.history = history;
        self.memory.outbox.drift =
            if drifted { drift(&self.findings, seen.node_changes) } else { self.memory.outbox.drift.take() };
        desired
    }

    /// Takes in only the Jobs, for [`Self::remembered`].
    pub fn note_jobs(&mut self, plan: &Plan, verdict: &PlanVerdict) {
        let before = std::mem::replace(&mut self.jobs, verdict.jobs.clone());
        self.jobs.sort_by_key(|job| (job.state == JobState::Succeeded, job.cause.is_none()));
        self.omitted.jobs = cap(&mut self.jobs, MOST_JOBS);
        let lost = &mut self.memory.lost_jobs;
        lost.extend(before.into_iter().filter(|job| job.state == JobState::Failed));
        lost.retain(|old| {
            plan.status.applying.contains(&old.node) && verdict.jobs.iter().all(|job| job.node != old.node)
        });
        lost.truncate(MOST_JOBS);
    }
}

/// The change to a node that made a schedulable Plan unschedulable, if it was one.
fn drift(findings: &[ReportedFinding], changes: &BTreeMap<String, String>) -> Option<String> {
    let cause = findings
        .iter()
        .find(|found| found.bars_the_pod() && found.accepted.is_none())
        .filter(|found| found.reason.follows_from_a_node())?;
    let changed: Vec<String> =
        cause.nodes.iter().filter_map(|node| Some(format!("{node} {}", changes.get(node)?))).collect();
    let what = if changed.is_empty() { "A node changed".into() } else { text::some(&changed, 3) };
    Some(format!("{what}, so NodesSchedulable is now False. {}", cause.summary()))
}
