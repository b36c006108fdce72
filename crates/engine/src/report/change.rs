//! How one Plan fares differently after an edit.

use serde::Serialize;

use crate::report::catalogue::{Reason, Severity};

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    /// The Plan, as `NAMESPACE/NAME`. `None` for the findings that belong to no Plan.
    pub plan: Option<String>,
    pub created: bool,
    /// The upgrades that it sets off, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollout: Option<NewRollout>,
    pub nodes_gained: Vec<String>,
    pub nodes_lost: Vec<String>,
    pub findings_new: Vec<Changed>,
    pub findings_gone: Vec<Changed>,
    /// Those that are no longer raised only because they can no longer be judged.
    pub findings_not_checked: Vec<Changed>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct NewRollout {
    pub from: Vec<String>,
    pub to: Option<String>,
    /// How many nodes get a Job that they would not have got.
    pub nodes: usize,
    /// How many of those are drained.
    pub drained: usize,
    /// Whether the Job is known to restart its node.
    pub restarts: bool,
}

/// A finding, on the nodes where it came or went.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Changed {
    pub reason: Reason,
    pub severity: Severity,
    pub nodes: Vec<String>,
}
