//! A finding as a PlanReport stores it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::report::count::is_zero;
use crate::{Fingerprint, Fix, Reason, Severity};

/// A finding that is past its grace.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReportedFinding {
    pub reason: Reason,
    /// Identifies the cause, whatever its wording and its nodes. Absent in entries from before planwatch had fingerprints.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<Fingerprint>,
    pub severity: Severity,
    #[serde(default)]
    pub nodes: Vec<String>,
    #[serde(default)]
    pub omitted_nodes: usize,
    pub message: String,
    /// Another component's own words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evidence: Option<String>,
    /// The last lines of the container that it is about, as first seen. They may hold secrets.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub log: Vec<String>,
    #[serde(default)]
    pub fixes: Vec<Fix>,
    /// How many fixes were too long to store. `planwatch check` prints them.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub omitted_fixes: usize,
    /// The severity before --ignore made it info.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accepted: Option<Severity>,
}

impl ReportedFinding {
    /// The severity that it has without `--ignore`.
    pub fn own_severity(&self) -> Severity {
        self.accepted.unwrap_or(self.severity)
    }

    /// Whether it names one of these nodes, or both sides name none.
    pub fn overlaps(&self, nodes: &[String]) -> bool {
        (self.nodes.is_empty() && nodes.is_empty()) || self.nodes.iter().any(|node| nodes.contains(node))
    }

    /// Whether it records this cause on any of these nodes. Without a stored fingerprint, the reason decides.
    pub fn records(&self, reason: Reason, fingerprint: &Fingerprint, nodes: &[String]) -> bool {
        self.reason == reason
            && self.fingerprint.as_ref().is_none_or(|stored| stored == fingerprint)
            && self.overlaps(nodes)
    }
}
