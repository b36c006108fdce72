//! A PlanReport's status: what users read, and what the controller needs to carry on after a restart.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use planwatch_engine::model::Plan;
use planwatch_engine::{
    Counts, Finding, Fix, Forecast, Group, JobReport, JobState, NotChecked, PlanVerdict, Reason, Severity, text,
};
use serde::{Deserialize, Serialize};

use crate::conditions::{self, Verdicts};
use crate::grace::Grace;
use crate::history::{self, Incident};
use crate::news::News;

/// The caps that keep a report far below etcd's limit on an object.
pub const MOST_NODES: usize = 50;
const MOST_FINDINGS: usize = 30;
const MOST_JOBS: usize = 50;
const MOST_FIX_BYTES: usize = 4096;

/// When only the nodes of standing findings change, as when a pool is tainted node by node, the change is published
/// once it has been quiet for `QUIET`, or after `PATIENCE`.
const QUIET: SignedDuration = SignedDuration::from_secs(2);
const PATIENCE: SignedDuration = SignedDuration::from_secs(30);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Record {
    pub observed_generation: Option<i64>,
    /// The status of `NodesSchedulable`.
    pub schedulable: String,
    /// The reason of `RolloutHealthy`, and its message.
    pub diagnosis: String,
    pub message: String,
    pub held: bool,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub held_because: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub retry_command: String,
    pub nodes: Counts,
    pub findings: Vec<Standing>,
    pub jobs: Vec<JobReport>,
    pub forecast: Option<Forecast>,
    pub not_checked: Vec<NotChecked>,
    pub history: Vec<Incident>,
    /// How many entries each capped list leaves out.
    pub omitted: Omitted,
    pub memory: Memory,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Omitted {
    pub findings: usize,
    pub jobs: usize,
    pub stalls_on: usize,
    pub not_checked: usize,
    pub history: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Memory {
    pub grace: Grace,
    pub news: News,
    /// Failed Jobs that have been cleaned up and not replaced.
    pub lost_jobs: Vec<JobReport>,
}

/// A finding that is past its grace.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Standing {
    pub reason: Reason,
    pub severity: Severity,
    #[serde(default)]
    pub nodes: Vec<String>,
    #[serde(default)]
    pub omitted_nodes: usize,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evidence: Option<String>,
    #[serde(default)]
    pub fixes: Vec<Fix>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accepted: Option<Severity>,
}

impl From<Finding> for Standing {
    fn from(finding: Finding) -> Self {
        let Finding { reason, severity, mut nodes, message, evidence, mut fixes, accepted, .. } = finding;
        let omitted_nodes = cap(&mut nodes, MOST_NODES);
        fixes.retain(|fix| fix.command.as_ref().is_none_or(|command| command.len() <= MOST_FIX_BYTES));
        Self { reason, severity, nodes, omitted_nodes, message: text::clip(&message, 700), evidence, fixes, accepted }
    }
}

impl Standing {
    /// The nodes, the cause and the fix in one line.
    pub fn summary(&self) -> String {
        format!("{} {}", text::plain(&self.message), self.reason.entry().hint)
    }

    /// The severity that it has without `--ignore`.
    pub fn own_severity(&self) -> Severity {
        self.accepted.unwrap_or(self.severity)
    }

    pub fn bars_the_pod(&self) -> bool {
        self.reason.entry().group == Group::Start && self.own_severity() == Severity::Error
    }
}

/// Shortens a list, and says by how much.
pub fn cap<T>(list: &mut Vec<T>, most: usize) -> usize {
    let omitted = list.len().saturating_sub(most);
    list.truncate(most);
    list.shrink_to_fit();
    omitted
}

/// One evaluation, as it concerns one Plan.
pub struct Observation<'a> {
    pub plan: &'a Plan,
    pub verdict: &'a PlanVerdict,
    pub not_checked: &'a [NotChecked],
    pub node_changes: &'a BTreeMap<String, String>,
    pub grace: SignedDuration,
    pub now: Timestamp,
}

/// A change to standing findings that is waiting to settle.
#[derive(Default)]
pub struct Unsettled(Option<(Vec<Standing>, Timestamp, Timestamp)>);

impl Unsettled {
    pub fn is_settled(&self) -> bool {
        self.0.is_none()
    }

    fn settle(&mut self, published: &[Standing], latest: Vec<Standing>, now: Timestamp) -> Vec<Standing> {
        let outline = |findings: &[Standing]| {
            let mut kinds: Vec<_> = findings.iter().map(|found| (found.reason, found.severity)).collect();
            kinds.dedup();
            kinds
        };
        let waiting = self.0.take();
        if latest == published || outline(&latest) != outline(published) {
            return latest;
        }
        let (first, last) = match waiting {
            Some((before, first, last)) => (first, if before == latest { last } else { now }),
            None => (now, now),
        };
        if now.duration_since(last) >= QUIET || now.duration_since(first) >= PATIENCE {
            return latest;
        }
        self.0 = Some((latest, first, last));
        published.to_vec()
    }
}

impl Record {
    /// Takes in an evaluation, and gives the conditions that the Plan should have.
    pub fn advance(&mut self, seen: &Observation, unsettled: &mut Unsettled) -> Verdicts {
        let Observation { plan, verdict, now, .. } = *seen;
        let mut findings = self.memory.grace.filter(&verdict.findings, &self.findings, seen.grace, now);
        self.omitted.findings = cap(&mut findings, MOST_FINDINGS);
        let edited = self.observed_generation != plan.metadata.generation;
        self.findings = if edited { findings } else { unsettled.settle(&self.findings, findings, now) };
        self.note_jobs(plan, verdict);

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

        let verdicts = conditions::judge(self);
        // A failed Job that comes to light late tells of the past, not of a change to a node.
        let is_of_past = |job: &JobReport| {
            job.state == JobState::Failed && job.cause.is_some_and(|cause| cause.name() == verdicts.schedulable.reason)
        };
        let turned = self.schedulable == "True" && verdicts.schedulable.status == "False";
        let drifted = !edited && turned && !self.jobs.iter().any(is_of_past);
        self.observed_generation = plan.metadata.generation;
        self.schedulable = verdicts.schedulable.status.into();
        self.diagnosis.clone_from(&verdicts.healthy.reason);
        self.message.clone_from(&verdicts.healthy.message);
        let mut history = std::mem::take(&mut self.history);
        self.omitted.history += history::update(&mut history, self, now);
        self.history = history;
        self.memory.news.drift =
            if drifted { drift(&self.findings, seen.node_changes) } else { self.memory.news.drift.take() };
        verdicts
    }

    fn note_jobs(&mut self, plan: &Plan, verdict: &PlanVerdict) {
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

    /// Whether a cause that no longer shows may still stand: what would show it cannot be read, or was a Job that has
    /// been cleaned up and not replaced.
    pub fn may_hide(&self, reason: Reason) -> bool {
        let was_lost = self.memory.lost_jobs.iter().any(|job| job.cause == Some(reason));
        (was_lost && reason.needs_a_job())
            || self.lack_of("Nodes").is_some()
            || (reason.needs_a_job() && self.lack_of("Jobs").is_some())
    }

    /// Why this check could not be made, if it could not.
    pub fn lack_of(&self, check: &str) -> Option<&NotChecked> {
        self.not_checked.iter().find(|entry| entry.check == check)
    }

    /// What the next evaluation should know of the Plan's Jobs.
    pub fn remembered(&self) -> Vec<JobReport> {
        self.jobs.iter().chain(&self.memory.lost_jobs).cloned().collect()
    }
}

/// The change to a node that made a schedulable Plan unschedulable, if it was one.
fn drift(findings: &[Standing], changes: &BTreeMap<String, String>) -> Option<String> {
    let of_nodes = [Reason::UntoleratedTaint, Reason::HostnameMismatch, Reason::NodeUnavailable];
    let cause = findings
        .iter()
        .find(|found| found.bars_the_pod() && found.accepted.is_none())
        .filter(|found| of_nodes.contains(&found.reason))?;
    let changed: Vec<String> =
        cause.nodes.iter().filter_map(|node| Some(format!("{node} {}", changes.get(node)?))).collect();
    let what = if changed.is_empty() { "A node changed".into() } else { text::some(&changed, 3) };
    Some(format!("{what}, so NodesSchedulable is now False. {}", cause.summary()))
}
