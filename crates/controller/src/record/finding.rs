//! A finding as a PlanReport holds it.

use planwatch_engine::{Finding, Fix, Group, Reason, Severity, text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The caps that keep a report far below etcd's limit on an object.
pub const MOST_NODES: usize = 50;
const MOST_FIX_BYTES: usize = 4096;

/// A finding that is past its grace.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReportedFinding {
    pub reason: Reason,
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

impl From<Finding> for ReportedFinding {
    fn from(finding: Finding) -> Self {
        let Finding { reason, severity, mut nodes, message, evidence, log, mut fixes, accepted, .. } = finding;
        let omitted_nodes = cap(&mut nodes, MOST_NODES);
        let offered = fixes.len();
        fixes.retain(|fix| fix.command.as_ref().is_none_or(|command| command.len() <= MOST_FIX_BYTES));
        Self {
            reason,
            severity,
            nodes,
            omitted_nodes,
            message: text::clip(&message, 700),
            evidence,
            log,
            omitted_fixes: offered - fixes.len(),
            fixes,
            accepted,
        }
    }
}

impl ReportedFinding {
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

/// Keeps the lines that were published while the cause is the same. A log grows, and every try has its own, which would
/// be a write each time. And it goes with its pod, long before anyone looks.
pub fn keep_logs(findings: &mut [ReportedFinding], published: &[ReportedFinding]) {
    for new in findings {
        let is_same =
            |old: &&ReportedFinding| old.reason == new.reason && old.message == new.message && !old.log.is_empty();
        if let Some(old) = published.iter().find(is_same) {
            new.log.clone_from(&old.log);
            // What the lines mean stays with them.
            if new.evidence.is_none() {
                new.evidence.clone_from(&old.evidence);
            }
        }
    }
}

#[expect(clippy::trivially_copy_pass_by_ref, reason = "serde passes a reference")]
pub fn is_zero(count: &usize) -> bool {
    *count == 0
}

/// Shortens a list, and says by how much.
pub fn cap<T>(list: &mut Vec<T>, most: usize) -> usize {
    let omitted = list.len().saturating_sub(most);
    list.truncate(most);
    list.shrink_to_fit();
    omitted
}
