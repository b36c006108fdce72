//! One cause, from when it was first reported until it was resolved.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::report::count::is_zero;
use crate::{Fingerprint, Fix, Severity};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Incident {
    // Text, so that the incidents of a later version are listed and capped with the rest.
    pub reason: String,
    /// Identifies the cause, whatever its wording and its nodes. Absent in entries from before planwatch had fingerprints.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<Fingerprint>,
    /// The highest severity that it has had.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub severity: Option<Severity>,
    /// The Plan's version when it was first seen.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    #[serde(default)]
    pub nodes: Vec<String>,
    #[serde(default)]
    pub omitted_nodes: usize,
    pub message: String,
    /// Another component's own words, as first seen.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evidence: Option<String>,
    /// The fixes that were offered with the message.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fixes: Vec<Fix>,
    /// How many more were too long to store. `planwatch check` prints them while the cause lasts.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub omitted_fixes: usize,
    /// The last lines of the container that it was about. They may hold secrets.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub log: Vec<String>,
    /// When its grace began, if it had one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub began: Option<Timestamp>,
    /// When it was first reported.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub first_seen: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub resolved: Option<Timestamp>,
    /// When its cause went away. It becomes `resolved` once the cause has stayed away for a minute.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub cleared: Option<Timestamp>,
    /// The Jobs that failed because of it.
    #[serde(default)]
    pub jobs: Vec<String>,
    #[serde(default)]
    pub omitted_jobs: usize,
}

impl Incident {
    /// When its cause first appeared.
    pub fn start(&self) -> Timestamp {
        self.began.unwrap_or(self.first_seen)
    }
}
