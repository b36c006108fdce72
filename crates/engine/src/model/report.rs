//! What a command takes from the controller's PlanReport: how long a state has lasted, and causes whose evidence is gone.

use planwatch_cluster::api_structs;
use planwatch_cluster::model::Meta;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use crate::report::catalogue::Reason;
use crate::report::job::JobReport;
use crate::report::past::RecordedRollout;
use crate::stored;
use crate::stored::{Deletion, Record, ReportedFinding};

api_structs! {
    pub struct PlanReport {
        pub metadata: Meta,
        #[serde(serialize_with = "write_for_snapshot", deserialize_with = "read_status")]
        pub status: Record,
    }
}

/// Reads a status from the API server or from a snapshot, whose findings have no severity and no message.
fn read_status<'de, D: Deserializer<'de>>(from: D) -> Result<Record, D::Error> {
    let mut status = Value::deserialize(from)?;
    let findings = status.get_mut("findings").and_then(Value::as_array_mut).into_iter().flatten();
    for finding in findings.filter_map(Value::as_object_mut) {
        finding.entry("severity").or_insert("warning".into());
        finding.entry("message").or_insert("".into());
    }
    Ok(stored::read(&status))
}

/// Logs and the messages of findings may hold secrets, so a snapshot gets only the fields that are listed here.
fn write_for_snapshot<S: Serializer>(record: &Record, to: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Status<'a> {
        plan_uid: &'a str,
        observed_generation: Option<i64>,
        findings: Vec<Finding<'a>>,
        jobs: &'a [JobReport],
        rollouts: &'a [RecordedRollout],
        #[serde(skip_serializing_if = "<[_]>::is_empty")]
        deletions: &'a [Deletion],
    }
    #[derive(Serialize)]
    struct Finding<'a> {
        reason: Reason,
        nodes: &'a [String],
    }
    let Record { plan_uid, observed_generation, findings, jobs, rollouts, deletions, .. } = record;
    let findings = findings.iter().map(|found| Finding { reason: found.reason, nodes: &found.nodes }).collect();
    Status { plan_uid, observed_generation: *observed_generation, findings, jobs, rollouts, deletions }.serialize(to)
}

impl PlanReport {
    /// The UID of the Plan that it describes. Reports from before 0.3.0 have it only in their owner reference.
    pub(crate) fn plan_uid(&self) -> &str {
        let owner = self.metadata.controller().filter(|_| self.status.plan_uid.is_empty());
        owner.map_or(&self.status.plan_uid, |owner| &owner.uid)
    }

    /// Drops what no rule reads, so that a change to it triggers no evaluation.
    pub(crate) fn prune(&mut self) {
        let jobs = self.status.remembered().jobs;
        let Record { plan_uid, observed_generation, findings, mut history, rollouts, deletions, .. } =
            std::mem::take(&mut self.status);
        history.retain(|incident| incident.resolved.is_none() && !incident.log.is_empty());
        let without_wording =
            |found| ReportedFinding { message: String::new(), evidence: None, fixes: Vec::new(), ..found };
        let findings = findings.into_iter().map(without_wording).collect();
        self.status =
            Record { plan_uid, observed_generation, findings, jobs, history, rollouts, deletions, ..Record::default() };
    }
}
