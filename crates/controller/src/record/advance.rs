//! Moves a Plan's record on by one evaluation.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use planwatch_engine::model::Plan;
use planwatch_engine::stored::{Record, ReportedFinding};
use planwatch_engine::{JobReport, JobState, NotChecked, PlanVerdict, Trait, text};

use super::conditions::{self, Conditions};
use super::debounce::Debounce;
use super::finding::{MOST_NODES, blocks_upgrade_pod, cap, keep_logs, summary};
use super::grace::GracePeriod;
use super::{announce, history, rollouts, status};

pub(super) const MOST_FINDINGS: usize = 30;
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

/// Updates the record from an evaluation, and returns the conditions that the Plan should have.
pub fn advance(record: &mut Record, seen: &Observation, debounce: &mut Debounce) -> Conditions {
    let Observation { plan, verdict, now, .. } = *seen;
    let mut findings = record.memory.grace.filter(&verdict.findings, &record.findings, seen.grace, now);
    record.omitted.findings = cap(&mut findings, MOST_FINDINGS);
    history::restore_logs(&mut findings, &record.history);
    keep_logs(&mut findings, &record.findings);
    let edited = record.observed_generation != plan.metadata.generation;
    let findings = if edited { findings } else { debounce.settle(&record.findings, findings, now) };
    announce::adopt_fingerprints(&mut record.memory.outbox, &record.findings, &findings);
    record.findings = findings;
    remember(record, plan, verdict, now);

    record.nodes = verdict.counts;
    record.forecast.clone_from(&verdict.forecast);
    let stalls_on = record.forecast.as_mut().and_then(|forecast| forecast.stalls_on.as_mut());
    record.omitted.stalls_on = stalls_on.map_or(0, |nodes| cap(nodes, MOST_NODES));
    let key = plan.metadata.key().to_string();
    record.not_checked =
        seen.not_checked.iter().filter(|entry| entry.plan.as_ref().is_none_or(|plan| *plan == key)).cloned().collect();
    record.omitted.not_checked = cap(&mut record.not_checked, MOST_FINDINGS);
    conclude(record, seen)
}

/// Brings the diagnosis and the history in line with the record's findings.
pub(super) fn conclude(record: &mut Record, seen: &Observation) -> Conditions {
    let Observation { plan, verdict, now, .. } = *seen;
    let edited = record.observed_generation != plan.metadata.generation;
    let desired = conditions::judge(plan, &record.findings, &record.jobs, &verdict.gaps);
    // A failed Job that is noticed late is not drift: no node has changed.
    let failed_earlier = |job: &JobReport| {
        job.state == JobState::Failed && job.cause.is_some_and(|cause| cause.name() == desired.schedulable.reason)
    };
    let turned = record.schedulable == "True" && desired.schedulable.status == "False";
    let drifted = !edited && turned && !record.jobs.iter().any(failed_earlier);
    record.plan_uid.clone_from(&plan.metadata.uid);
    record.observed_generation = plan.metadata.generation;
    record.schedulable = desired.schedulable.status.into();
    record.diagnosis.clone_from(&desired.healthy.reason);
    record.message.clone_from(&desired.healthy.message);
    let mut history = std::mem::take(&mut record.history);
    let may_hide = |reason| status::may_hide(record, reason, &verdict.gaps);
    let dropped = history::update(&mut history, record, verdict, may_hide, now);
    record.omitted.history = record.omitted.history.saturating_add(dropped);
    record.history = history;
    record.memory.outbox.drift =
        if drifted { drift(&record.findings, seen.node_changes) } else { record.memory.outbox.drift.take() };
    desired
}

/// Updates only the Jobs and the rollouts, for [`Record::remembered`].
pub fn remember(record: &mut Record, plan: &Plan, verdict: &PlanVerdict, now: Timestamp) {
    rollouts::update(&mut record.rollouts, plan, verdict, now);
    let before = std::mem::replace(&mut record.jobs, verdict.jobs.clone());
    record.jobs.sort_by_key(|job| (job.state == JobState::Succeeded, job.cause.is_none()));
    record.omitted.jobs = cap(&mut record.jobs, MOST_JOBS);
    let lost = &mut record.memory.lost_jobs;
    lost.extend(before.into_iter().filter(|job| job.state == JobState::Failed));
    lost.retain(|old| plan.status.applying.contains(&old.node) && verdict.jobs.iter().all(|job| job.node != old.node));
    lost.truncate(MOST_JOBS);
}

/// The change to a node that made a schedulable Plan unschedulable, if it was one.
fn drift(findings: &[ReportedFinding], changes: &BTreeMap<String, String>) -> Option<String> {
    let cause = findings
        .iter()
        .find(|found| blocks_upgrade_pod(found) && found.accepted.is_none())
        .filter(|found| found.reason.has(Trait::OfTheNode))?;
    let changed: Vec<String> =
        cause.nodes.iter().filter_map(|node| Some(format!("{node} {}", changes.get(node)?))).collect();
    let what = if changed.is_empty() { "A node changed".into() } else { text::some(&changed, 3) };
    Some(format!("{what}, so NodesSchedulable is now False. {}", summary(cause)))
}
