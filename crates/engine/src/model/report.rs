//! What a command takes from the controller's PlanReport: how long a state has lasted, and causes whose evidence is gone.

use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::{Meta, api_structs};
use crate::{JobReport, RecordedRollout};

api_structs! {
    pub struct PlanReport {
        pub metadata: Meta,
        pub status: PlanReportStatus,
    }

    pub struct PlanReportStatus {
        pub plan_uid: String,
        pub observed_generation: Option<i64>,
        #[serde(deserialize_with = "readable")]
        pub findings: Vec<StoredFinding>,
        #[serde(skip_serializing, deserialize_with = "readable")]
        pub history: Vec<StoredIncident>,
        #[serde(deserialize_with = "readable")]
        pub jobs: Vec<JobReport>,
        #[serde(deserialize_with = "readable")]
        pub rollouts: Vec<RecordedRollout>,
        #[serde(skip_serializing)]
        pub memory: StoredMemory,
    }

    pub struct StoredFinding {
        pub reason: String,
        pub nodes: Vec<String>,
        #[serde(skip_serializing)]
        pub message: String,
        /// They may hold secrets, so they are never written to a snapshot.
        #[serde(skip_serializing)]
        pub log: Vec<String>,
    }

    /// Its lines may hold secrets, so it is never written to a snapshot.
    pub struct StoredIncident {
        pub reason: String,
        pub nodes: Vec<String>,
        pub log: Vec<String>,
        pub resolved: Option<String>,
    }

    pub struct StoredMemory {
        #[serde(deserialize_with = "readable")]
        pub lost_jobs: Vec<JobReport>,
    }
}

/// The entries that this version can read. A later one may have written the report.
fn readable<'de, D: Deserializer<'de>, T: for<'a> Deserialize<'a>>(from: D) -> Result<Vec<T>, D::Error> {
    let mut entries = Vec::<Value>::deserialize(from)?;
    entries.iter_mut().for_each(crate::redact::json);
    Ok(entries.iter().filter_map(|entry| T::deserialize(entry).ok()).collect())
}

impl PlanReport {
    /// The UID of the Plan that it describes. Reports from before 0.3.0 have it only in their owner reference.
    pub(crate) fn plan_uid(&self) -> &str {
        let owner = self.metadata.controller().filter(|_| self.status.plan_uid.is_empty());
        owner.map_or(&self.status.plan_uid, |owner| &owner.uid)
    }

    pub(crate) fn prune(&mut self) {
        self.status.jobs.append(&mut self.status.memory.lost_jobs);
        self.status.history.retain(|incident| incident.resolved.is_none() && !incident.log.is_empty());
    }
}
