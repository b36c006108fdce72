//! The rollouts that the controller has recorded in a PlanReport. Estimates come from these.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RecordedRollout {
    pub version: String,
    /// SUC's hash of the Plan.
    #[serde(default)]
    pub hash: String,
    /// The versions that the nodes ran before.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub from: Vec<String>,
    /// When its first Job was made.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub start: Timestamp,
    /// When its last Job succeeded, or the Plan moved on. Absent while it goes on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub end: Option<Timestamp>,
    /// How many nodes it has not upgraded. If it has ended with some, the Plan changed first.
    #[serde(default)]
    pub nodes_left: usize,
    /// The median time of a node's Job.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node_seconds: Option<i64>,
    /// The slowest nodes, slowest first.
    #[serde(default)]
    pub nodes: Vec<NodeTime>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct NodeTime {
    pub node: String,
    pub seconds: i64,
}
