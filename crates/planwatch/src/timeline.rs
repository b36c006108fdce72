//! What `history` prints. Its JSON form is `history -o json`.

use jiff::Timestamp;
use planwatch_engine::stored::{Deletion, Incident, Record};
use planwatch_engine::{Key, RecordedRollout};
use serde::Serialize;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct History {
    pub plans: Vec<PlanHistory>,
    /// The Plans that have no PlanReport, as `NAMESPACE/NAME`.
    pub not_recorded: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PlanHistory {
    pub namespace: String,
    pub name: String,
    pub rollouts: Vec<Timed<RecordedRollout>>,
    pub incidents: Vec<Timed<Incident>>,
    pub omitted_incidents: usize,
    /// Whether the Plan is gone, and only its report is left.
    pub deleted: bool,
    pub deletions: Vec<Deletion>,
    pub omitted_deletions: usize,
    #[serde(skip)]
    pub now: Timestamp,
}

#[derive(Serialize)]
pub struct Timed<T> {
    #[serde(flatten)]
    pub entry: T,
    /// How long it lasted, or has lasted so far.
    pub seconds: i64,
    /// How many lines of an incident's log were left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hidden_log_lines: Option<usize>,
}

impl<T> Timed<T> {
    fn new(seconds: i64, entry: T) -> Self {
        Self { entry, seconds, hidden_log_lines: None }
    }
}

/// In seconds. What has no end has lasted until `now`.
pub fn lasted(start: Timestamp, end: Option<Timestamp>, now: Timestamp) -> i64 {
    end.unwrap_or(now).duration_since(start).as_secs().max(0)
}

impl History {
    pub fn hide_logs(&mut self) {
        for incident in self.plans.iter_mut().flat_map(|plan| &mut plan.incidents) {
            incident.hidden_log_lines = Some(std::mem::take(&mut incident.entry.log).len()).filter(|&lines| lines > 0);
        }
    }
}

impl PlanHistory {
    pub fn new(Key { namespace, name }: Key, record: Record, deleted: bool, now: Timestamp) -> Self {
        let seconds = |start, end| lasted(start, end, now);
        let rollouts = record.rollouts.into_iter().map(|entry| Timed::new(seconds(entry.start, entry.end), entry));
        let incidents =
            record.history.into_iter().map(|entry| Timed::new(seconds(entry.start(), entry.resolved), entry));
        Self {
            namespace,
            name,
            rollouts: rollouts.collect(),
            incidents: incidents.collect(),
            omitted_incidents: record.omitted.history,
            deleted,
            deletions: record.deletions,
            omitted_deletions: record.omitted.deletions,
            now,
        }
    }
}
