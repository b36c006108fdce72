//! The result of `explain`.

use std::collections::BTreeSet;
use std::fmt::Display;

use planwatch_cluster::Need;
use serde::Serialize;

use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::report::job::JobReport;
use crate::report::not_checked::NotChecked;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Explanation {
    pub summary: String,
    /// Every node, for anything but a node.
    pub nodes: Vec<Fit>,
    /// For a node: whether each Plan and DaemonSet runs there.
    pub workloads: Vec<Fit>,
    /// For a node: the pods on it.
    pub pods: Vec<PodFate>,
    /// For a node that is down: how to free its pods.
    pub fixes: Vec<Fix>,
    pub jobs: Vec<JobReport>,
    pub findings: Vec<Finding>,
    pub not_checked: Vec<NotChecked>,
    /// A pod is unscheduled and fits nowhere, or should have left its node and has not.
    pub stuck: bool,
    /// The words with which the scheduler refused a pod, where planwatch could not tell why.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scheduler: Option<String>,
    /// What was asked for beyond what is always read, whether or not it was there.
    #[serde(skip)]
    pub needs: BTreeSet<Need>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Fit {
    pub name: String,
    /// A DaemonSet's pod belongs there; otherwise one more pod would go there. `None` is "could not tell".
    pub fits: Option<bool>,
    pub reasons: Vec<Why>,
    /// What lets it in, or what could not be determined.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Why {
    pub reason: &'static str,
    pub message: String,
}

impl Why {
    pub(super) fn new(reason: &'static str, message: impl Display) -> Self {
        Self { reason, message: message.to_string() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Eviction {
    /// The node has no NoExecute taint.
    None,
    Scheduled,
    /// It tolerates the node's taints without limit.
    Never,
    /// Its toleration has run out, and nothing has deleted it.
    Overdue,
    StuckTerminating,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PodFate {
    pub namespace: String,
    pub name: String,
    pub eviction: Eviction,
    pub message: String,
}
