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
    /// What it did to the cluster. Only the last rollout keeps this.
    #[serde(default, skip_serializing_if = "Aftermath::is_empty")]
    pub aftermath: Aftermath,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Aftermath {
    /// The workloads were seen before the first node was cordoned, so `unreadyBefore` is complete.
    #[serde(rename = "watchedFromStart")]
    pub is_watched_from_start: bool,
    /// The workloads that had an unready pod before the rollout. They are not blamed on it.
    pub unready_before: Vec<String>,
    /// The nodes that went down in their upgrade and are not back.
    pub nodes_down: Vec<String>,
    /// The workloads that have stayed down for five minutes since the rollout touched them.
    pub workloads_down: Vec<String>,
    /// The same for packaged charts.
    pub charts_down: Vec<String>,
    /// All was ready five minutes after the rollout's end, and the pods are no longer read.
    #[serde(rename = "settled")]
    pub is_settled: bool,
}

impl Aftermath {
    fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct NodeTime {
    pub node: String,
    pub seconds: i64,
}
