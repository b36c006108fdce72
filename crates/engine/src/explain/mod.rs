//! Why a pod does or does not land on each node, and what becomes of the pods on one.

mod affinity;
mod eviction;
mod fit;
mod node;
mod plan;
mod resources;
mod workload;

pub use eviction::{Eviction, PodFate};
use jiff::Timestamp;
use serde::Serialize;

use crate::not_checked::unreadable;
use crate::world::World;
use crate::{Finding, Fix, JobReport, Key, Kind, NotChecked, Options, Snapshot};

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
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Fit {
    pub name: String,
    /// A DaemonSet's pod belongs there; otherwise one more pod would go there. `None` is "could not tell".
    pub fits: Option<bool>,
    pub reasons: Vec<Why>,
    /// What lets it in, or what could not be told.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Why {
    pub reason: &'static str,
    pub message: String,
}

impl Why {
    fn new(reason: &'static str, message: impl Into<String>) -> Self {
        Self { reason, message: message.into() }
    }
}

/// Explains an object, or gives `None` if the snapshot does not hold it.
pub fn explain(snapshot: &Snapshot, kind: Kind, key: &Key, now: Timestamp) -> Option<Explanation> {
    let options = Options::default();
    let world = World::new(snapshot, &options, now);
    let mut explanation = match kind {
        Kind::Plan => plan::explain(&world, key)?,
        Kind::Node => node::explain(&world, world.node(&key.name)?),
        _ => workload::explain(&world, kind, key)?,
    };
    let mut lacks = |check: &str, why: &str| {
        explanation.not_checked.push(NotChecked { check: check.into(), why: why.into(), plan: None });
    };
    if kind != Kind::Plan && world.nodes.is_empty() {
        lacks("Nodes", "there are no Nodes to judge against");
    }
    if kind != Kind::Plan && !snapshot.coverage.contains_key(&Kind::Pod) {
        lacks("Pods", "room, ports and affinity are judged against only the pods in the input");
    }
    explanation.not_checked.extend(unreadable(snapshot));
    explanation.not_checked.sort();
    explanation.not_checked.dedup();
    crate::evaluate::rank(&mut explanation.findings, &options, None);
    Some(explanation)
}
