//! Each Job's state, step and cause. A Job is judged by its own pod, or else its own template, never by today's Plan
//! and never by the scheduler's message.

mod admission;
mod containers;
mod examine;
pub(crate) mod last_words;
mod placement;
mod restarts;
mod superseded;
mod vanished;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::examine::examine;
use crate::fixes::retry::retry;
use crate::model::Job;
use crate::rollout::{Rollout, Selected};
use crate::scheduling::barring_taints;
use crate::{Finding, Kind, PlanVerdict, Reason, Severity};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct JobReport {
    pub name: String,
    #[serde(default)]
    pub uid: String,
    pub node: String,
    pub state: JobState,
    pub step: Option<Step>,
    pub cause: Option<Reason>,
    /// The cause in words.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub created: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub finished: Option<Timestamp>,
    /// How long a Job that has succeeded took, without its wait for another Plan.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seconds: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum JobState {
    Running,
    /// Unfinished, with a known blocker.
    Stuck,
    Failed,
    Succeeded,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub enum Step {
    Admission,
    Scheduling,
    Prepare,
    Cordon,
    Drain,
    Upgrade,
}

impl Step {
    pub(crate) fn of_container(name: &str) -> Self {
        match name {
            "prepare" => Self::Prepare,
            "cordon" => Self::Cordon,
            "drain" => Self::Drain,
            _ => Self::Upgrade,
        }
    }

    pub(crate) fn container(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

/// How far a Job got, and what stopped it there.
type Diagnosis = (Step, Option<Finding>);

/// Reports on the Plan's Jobs, and makes each one's cause a finding of the Plan.
pub(crate) fn diagnose(rollout: &Rollout, findings: &mut Vec<Finding>) -> Vec<JobReport> {
    let (facts, plan) = (rollout.facts, rollout.plan);
    if rollout.jobs.len() < plan.status.applying.len() {
        rollout.ask(facts.listed(Kind::Job, plan.namespace()));
    }
    let mut reports = Vec::with_capacity(rollout.jobs.len());
    let predicted = findings.len();
    for job in &rollout.jobs {
        let failed = job.failure().is_some();
        // A pod that exists and may not be read is at an unknown step, and past any earlier refusal.
        let unseen = !failed && rollout.facts.is_blind_to_pods() && job.status.active.is_some_and(|pods| pods > 0);
        let (step, cause) = if job.succeeded() {
            (Some(Step::Upgrade), None)
        } else if unseen {
            (None, None)
        } else {
            let (step, cause) = examine(rollout, job);
            (Some(step), cause.filter(|cause| failed || !is_of_a_restart(rollout, job, cause)))
        };
        let state = match &cause {
            _ if job.succeeded() => JobState::Succeeded,
            _ if failed => JobState::Failed,
            Some(_) => JobState::Stuck,
            None => JobState::Running,
        };
        let finished = job.finish().and_then(|finish| finish.last_transition_time);
        reports.push(JobReport {
            name: job.metadata.name.clone(),
            uid: job.metadata.uid.clone(),
            node: job.node().into(),
            state,
            step,
            cause: cause.as_ref().map(|cause| cause.reason),
            message: cause.as_ref().map(|cause| cause.detail.clone()).unwrap_or_default(),
            created: job.metadata.creation_timestamp,
            finished,
            seconds: finished.filter(|_| job.succeeded()).and_then(|finished| seconds_of_work(rollout, job, finished)),
        });
        if let Some(mut cause) = cause {
            // SUC leaves a Job behind when its node drops out of the Plan. It stops nothing any more.
            if !rollout.facts.nodes.is_empty() && rollout.selected(job.node()).is_none_or(Selected::is_upgraded) {
                cause.severity = Severity::Info;
            } else if failed {
                // Whatever the cause, the node keeps its slot, and nothing tries it again.
                cause.severity = Severity::Error;
            }
            absorb(findings, predicted, Finding { urgent: failed, ..cause }, job.node());
        }
    }
    reports.sort_by(|a, b| (&a.node, &a.name).cmp(&(&b.node, &b.name)));
    reports
}

fn seconds_of_work(rollout: &Rollout, job: &Job, finished: Timestamp) -> Option<i64> {
    let pods = rollout.facts.pods_of(job);
    let waits =
        pods.iter().flat_map(|pod| pod.statuses()).filter(|step| step.name == "prepare" && step.has_succeeded());
    let waited = waits.filter_map(|step| step.state.terminated.as_ref()?.finished_at).min();
    let began = waited.filter(|_| rollout.plan.waits_for().is_some()).max(job.metadata.creation_timestamp)?;
    Some(finished.duration_since(began).as_secs().max(0))
}

/// Gives the cause of each failed Job the retry that works while that Job exists.
pub(crate) fn offer_retries(rollout: &Rollout, verdict: &mut PlanVerdict) {
    for finding in verdict.findings.iter_mut().filter(|finding| finding.blocks()) {
        let is_cost = |job: &&JobReport| {
            job.state == JobState::Failed && job.cause == Some(finding.reason) && finding.names(&job.node)
        };
        let failed: Vec<&str> = verdict.jobs.iter().filter(is_cost).map(|job| &*job.node).collect();
        let is_open = |name: &&str| {
            rollout.facts.node(name).is_some_and(|node| barring_taints(node, &rollout.tolerations).is_empty())
        };
        if let Some(mut fix) = (!failed.is_empty()).then(|| retry(rollout.plan, &failed)) {
            if finding.reason == Reason::UntoleratedTaint && failed.iter().all(is_open) {
                fix.description = "No taint bars the Plan there any more, so delete the failed Job and retry".into();
            }
            finding.fixes.push(fix);
        }
    }
}

/// While an upgrade restarts a node, a pod that has died or finds no place there shows nothing more than that.
fn is_of_a_restart(rollout: &Rollout, job: &Job, cause: &Finding) -> bool {
    let facts = rollout.facts;
    matches!(cause.reason, Reason::ContainerFailed | Reason::Unexplained)
        && facts.is_upgrading(job.node())
        && facts.node(job.node()).is_some_and(|node| node.not_ready().is_some())
}

/// Joins a Job's cause to the finding that says the same. The first `predicted` findings came from the rules.
fn absorb(findings: &mut Vec<Finding>, predicted: usize, mut cause: Finding, node: &str) {
    let foreseen = |known: &Finding| known.reason == cause.reason && known.names(node);
    if let Some(known) =
        findings[..predicted].iter_mut().find(|known| foreseen(known) && known.severity >= cause.severity)
    {
        known.urgent |= cause.urgent;
        return;
    }
    // What was a warning for this node has now come true. Its fixes are proven already.
    if let Some(known) = findings[..predicted].iter_mut().find(|known| foreseen(known) && known.detail == cause.detail)
    {
        cause.fixes.clone_from(&known.fixes);
        known.nodes.retain(|named| named != node);
        if known.nodes.is_empty() {
            *known = cause.on([node]);
            return;
        }
        *known = known.clone().on([]);
    }
    let same = |known: &&mut Finding| {
        (known.reason, known.severity, &known.detail) == (cause.reason, cause.severity, &cause.detail)
    };
    match findings.iter_mut().find(same) {
        Some(known) => *known = Finding { urgent: known.urgent || cause.urgent, ..known.clone() }.on([node]),
        None => findings.push(cause.on([node])),
    }
}
