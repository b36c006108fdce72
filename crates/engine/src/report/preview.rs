//! The drains node by node.

use planwatch_suc::model::Reboot;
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
    /// The steps name only this namespace's workloads.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub affecting: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pace: Option<Pace>,
    /// Whether each node is cordoned in its turn.
    #[serde(skip)]
    pub cordons: bool,
    /// The command that pauses the Plan.
    #[serde(skip)]
    pub pause: String,
}

/// How fast the nodes went in the last rollout.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Pace {
    /// The median, from a node's first Job to its uncordon.
    pub node_seconds: i64,
    pub mean_node_seconds: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub drain_seconds: Option<i64>,
    /// From one node's end to the next node's start, with the Plan's present `postCompleteDelay`.
    pub handover_seconds: i64,
}

/// How long a workload is short of replicas.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Length {
    /// Absent without evidence.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds: Option<i64>,
    /// Its pods can start again only when the node is back in service.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub waits_for_node: bool,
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
    /// The workloads that have none if the scheduler chooses badly, a replacement starts late, or the node reboots.
    pub may_be_down: Vec<Outage>,
    /// The workloads that have their fewest ready replicas meanwhile.
    pub degraded: Vec<Degraded>,
    pub lost: Vec<Lost>,
    /// Set if the node is not drained, and its upgrade is not known to leave its pods running.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reboot: Option<Reboot>,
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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<Role>,
    #[serde(flatten)]
    pub length: Length,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Degraded {
    pub workload: String,
    /// The lowest count of ready replicas.
    pub ready: usize,
    pub replicas: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<Role>,
    #[serde(flatten)]
    pub length: Length,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Lost {
    pub workload: String,
    pub pod: String,
    pub what: Loss,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Loss {
    /// Nothing creates the pod again.
    Pod,
    /// The pod's replacement cannot pull its image.
    Image,
    /// A Job's running pod is stopped.
    JobRun,
    EmptyDir,
}

/// What other workloads depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Role {
    ClusterDns,
    Ingress,
    /// It serves an admission webhook that fails closed.
    Webhook,
}

impl Preview {
    pub(crate) fn keep_namespace(&mut self, namespace: &str) {
        let is_in = |name: &str| name.split_once('/').is_some_and(|(own, _)| own == namespace);
        for step in &mut self.steps {
            step.down.retain(|outage| is_in(&outage.workload));
            step.may_be_down.retain(|outage| is_in(&outage.workload));
            step.degraded.retain(|degraded| is_in(&degraded.workload));
            step.lost.retain(|lost| is_in(&lost.workload));
            step.pending.retain(|name| is_in(name));
            step.terminating.retain(|name| is_in(name));
        }
        self.affecting = Some(namespace.into());
    }
}
