//! What users read in a PlanReport, and what the controller needs to continue after a restart.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Deletion, Grace, Incident, Outbox, ReportedFinding};
use crate::report::count::is_zero;
use crate::{Counts, Forecast, JobReport, NotChecked, RecordedRollout, Remembered, Trait};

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
    /// The controller's own state, which lets it continue after a restart. Its format may change.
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
    /// Whether the rollout waits for nothing but a retry.
    pub fn awaits_a_retry(&self) -> bool {
        self.findings.iter().any(|finding| finding.reason.has(Trait::AwaitsRetry))
    }

    /// What the next evaluation should know of the Plan.
    pub fn remembered(&self) -> Remembered {
        let jobs = self.jobs.iter().chain(&self.memory.lost_jobs).cloned().collect();
        Remembered { jobs, rollout: self.rollouts.last().cloned() }
    }

    /// The Plan's deletion, while no Plan has replaced it.
    fn open_deletion(&self) -> Option<&Deletion> {
        self.deletions.last().filter(|last| last.recreated.is_none())
    }

    pub fn is_of_deleted_plan(&self) -> bool {
        self.open_deletion().is_some()
    }

    pub fn has_expired(&self, now: Timestamp) -> bool {
        self.open_deletion().and_then(Deletion::kept_until).is_some_and(|until| until <= now)
    }

    /// Whether it was written for an earlier Plan of the same name.
    pub fn is_of_earlier_plan(&self, plan_uid: &str) -> bool {
        !self.plan_uid.is_empty() && self.plan_uid != plan_uid
    }
}
