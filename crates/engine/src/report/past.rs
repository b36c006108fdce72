//! The rollouts that the controller has recorded in a PlanReport. Estimates come from these.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::report::count::is_zero;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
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
    /// The median time of a node, from its first Job to its uncordon, without its wait for another Plan.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node_seconds: Option<i64>,
    /// The mean of the same, which a stall or a retry raises.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mean_node_seconds: Option<i64>,
    /// The median time of a drain.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub drain_seconds: Option<i64>,
    /// The median time from one node's end to the next node's Job, without `postCompleteDelay`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub handover_seconds: Option<i64>,
    /// The slowest nodes, slowest first.
    #[serde(default)]
    pub nodes: Vec<NodeTime>,
    /// The turns of its first 500 nodes, and those that are under way. Only the last rollout keeps these.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub timeline: Vec<Visit>,
    /// The longest times in which a workload had no ready pod, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub outages: Vec<RecordedOutage>,
    /// At least this many shorter outages are left out.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub omitted_outages: usize,
    /// What it did to the cluster. Only the last rollout keeps this.
    #[serde(default, skip_serializing_if = "Aftermath::is_empty")]
    pub aftermath: Aftermath,
}

impl RecordedRollout {
    /// How many nodes `timeline` keeps. SUC's order is a hash, so the first ones are a fair sample for the averages.
    pub const MOST_VISITS: usize = 500;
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

/// One node's turn in a rollout, with all of its retries.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Visit {
    pub node: String,
    /// When its first Job was made.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub start: Timestamp,
    /// When its wait for another Plan ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub released: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub cordoned: Option<Timestamp>,
    /// Whether the Plan drains it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub drains: bool,
    /// When its drain finished.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub drained: Option<Timestamp>,
    /// When its Job succeeded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub upgraded: Option<Timestamp>,
    /// When it was uncordoned, or upgraded if the Plan does not cordon.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub end: Option<Timestamp>,
}

impl Visit {
    /// How long it took, without its wait for another Plan.
    pub fn seconds(&self) -> Option<i64> {
        Some(self.end?.duration_since(self.released.unwrap_or(self.start)).as_secs().max(0))
    }
}

/// A time in which a workload had no ready pod.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct RecordedOutage {
    /// As `NAMESPACE/NAME`.
    pub workload: String,
    pub kind: String,
    /// The node whose turn caused it. Absent if that can have been any of several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node: Option<String>,
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub start: Timestamp,
    /// Absent while it lasts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub end: Option<Timestamp>,
}
