//! The drains node by node.

use serde::Serialize;

use crate::report::catalogue::Reason;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Preview {
    /// Whether this is SUC's order. That depends on UIDs and a hash, which a Plan has only once it is applied.
    pub in_order: bool,
    /// How many nodes SUC upgrades at once.
    pub concurrency: i64,
    /// One for each node that is not upgraded yet.
    pub steps: Vec<NodeStep>,
    /// The Plan is finished, and these are the steps of its next version.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub next_version: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NodeStep {
    pub node: String,
    pub outcome: StepOutcome,
    /// How many pods its drain evicts, those that earlier drains put there included. `None` without a drain.
    pub evicts: Option<usize>,
    /// The workloads that have no replica meanwhile.
    pub down: Vec<Outage>,
    /// The workloads with pods that fit nowhere until the uncordon.
    pub pending: Vec<String>,
    /// The pods that are already terminating, which its drain waits for too.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub terminating: Vec<String>,
    /// Why it stalls, or may.
    pub cause: Option<Reason>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum StepOutcome {
    Upgrades,
    MayStall,
    Stalls,
    NeverReached,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Outage {
    pub workload: String,
    pub replicas: usize,
}
