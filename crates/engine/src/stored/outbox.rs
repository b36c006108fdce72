//! The Events that the controller has queued, and those that it has sent before.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Fingerprint, Kind, Reason};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Outbox {
    #[serde(rename = "told")]
    pub announced: Vec<Announced>,
    /// One key for each Event on a Job that still exists.
    #[serde(rename = "toldOfJobs")]
    pub job_events: Vec<String>,
    /// The Plan has had the Event `ConditionsHeld` for the current hold.
    #[serde(rename = "toldHeld")]
    pub hold_announced: bool,
    /// When the Plan last got the Event `ConditionsStale`.
    #[serde(rename = "toldStale", skip_serializing_if = "Option::is_none")]
    pub stale_announced: Option<Timestamp>,
    /// The note of a `DriftDetected` Event that is not queued yet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub drift: Option<String>,
    /// When the Plan's rate limit will allow a full burst of Events again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refilled: Option<Timestamp>,
    /// Counts the Plan's Events, so that each gets a new name.
    pub serial: u64,
    #[serde(rename = "outbox")]
    pub queue: Vec<PendingEvent>,
}

/// A finding for which the Plan has had an Event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Announced {
    pub reason: Reason,
    /// A hash of the finding's reason, severity and nodes.
    pub digest: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<Fingerprint>,
    pub at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Subject {
    pub kind: Kind,
    pub name: String,
    pub uid: String,
}

/// An Event that is queued and not yet sent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PendingEvent {
    pub name: String,
    pub subject: Subject,
    pub warning: bool,
    pub reason: String,
    pub note: String,
    pub time: Timestamp,
}
