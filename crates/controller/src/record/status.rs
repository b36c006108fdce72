//! A PlanReport's status: what users read, and what the controller needs to carry on after a restart.
//!
//! The CRD is generated from these types, and the comments on their fields are its descriptions.

use planwatch_engine::{Counts, Forecast, Gaps, JobReport, JobState, NotChecked, Reason, RecordedRollout, Severity};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::deletion::Deletion;
use super::finding::{ReportedFinding, is_zero};
use super::grace::Grace;
use super::history::Incident;
use super::outbox::Outbox;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Record {
    /// The UID of the Plan that was judged.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub plan_uid: String,
    /// The generation of the Plan that was judged.
    pub observed_generation: Option<i64>,
    /// The status of `NodesSchedulable`.
    pub schedulable: String,
    /// The reason of `RolloutHealthy`, or `PlanDeleted`.
    pub diagnosis: String,
    /// The message of `RolloutHealthy`.
    pub message: String,
    /// The Plan's conditions cannot be written, because that would make SUC start a Job.
    pub held: bool,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub held_because: String,
    /// The command that makes SUC apply the Plan's Jobs again.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub retry_command: String,
    /// Why planwatch writes no conditions to the Plan. Absent when it writes them.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reports_only: String,
    /// Present while the Plan has conditions that planwatch no longer updates. It says how to remove them.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub stale_conditions: String,
    pub nodes: Counts,
    /// The findings that are past their grace, root cause first.
    pub findings: Vec<ReportedFinding>,
    pub jobs: Vec<JobReport>,
    /// What will become of the nodes that are not upgraded yet.
    pub forecast: Option<Forecast>,
    pub not_checked: Vec<NotChecked>,
    /// Incidents, oldest first.
    pub history: Vec<Incident>,
    /// The last ten rollouts, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rollouts: Vec<RecordedRollout>,
    /// The last ten times that the Plan was deleted, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub deletions: Vec<Deletion>,
    /// How many entries each capped list leaves out.
    pub omitted: Omitted,
    /// The controller's own state, which lets it carry on after a restart. It is no interface.
    #[schemars(with = "serde_json::Value")]
    pub memory: Memory,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Omitted {
    pub findings: usize,
    pub jobs: usize,
    pub stalls_on: usize,
    pub not_checked: usize,
    pub history: usize,
    #[serde(skip_serializing_if = "is_zero")]
    pub deletions: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Memory {
    pub grace: Grace,
    #[serde(rename = "news")]
    pub outbox: Outbox,
    /// Failed Jobs that have been cleaned up and not replaced.
    pub lost_jobs: Vec<JobReport>,
}

impl Record {
    /// Whether a cause that no longer shows may still stand: what would show it cannot be read, or was a Job that has
    /// been cleaned up and not replaced.
    pub fn may_hide(&self, reason: Reason, gaps: &Gaps) -> bool {
        let was_lost = self.memory.lost_jobs.iter().any(|job| job.cause == Some(reason));
        (was_lost && reason.needs_a_job()) || gaps.may_hide(reason)
    }

    /// Whether the rollout waits for nothing but a retry.
    pub fn awaits_a_retry(&self) -> bool {
        self.findings.iter().any(|finding| finding.reason.awaits_a_retry())
    }

    /// What the next evaluation should know of the Plan's Jobs.
    pub fn remembered(&self) -> Vec<JobReport> {
        self.jobs.iter().chain(&self.memory.lost_jobs).cloned().collect()
    }

    /// A Job whose cause is accepted counts as neither stuck nor failed, so that `--ignore` silences its alert too. So does
    /// taking its node out of the Plan.
    pub fn job_states(&self) -> impl Iterator<Item = &'static str> {
        let accepted = |reason| self.findings.iter().any(|found| found.reason == reason && found.accepted.is_some());
        let is_left_behind = |job: &JobReport| {
            let mut infos = self.findings.iter().filter(|found| found.severity == Severity::Info);
            infos.any(|found| Some(found.reason) == job.cause && found.nodes.contains(&job.node))
        };
        let present = self.jobs.iter().map(|job| (job, false));
        let retry_accepted =
            self.findings.iter().any(|found| found.reason.awaits_a_retry() && found.accepted.is_some());
        let lost = self.memory.lost_jobs.iter().map(move |job| (job, retry_accepted));
        present.chain(lost).filter_map(move |(job, left)| match job.state {
            JobState::Succeeded => None,
            JobState::Running => Some("running"),
            _ if left || job.cause.is_some_and(accepted) => Some("accepted"),
            JobState::Stuck => Some("stuck"),
            JobState::Failed if is_left_behind(job) => Some("accepted"),
            JobState::Failed => Some("failed"),
        })
    }
}
