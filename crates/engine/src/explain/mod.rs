//! Why a pod does or does not land on each node, and what becomes of the pods on one.

mod eviction;
mod fit;
mod node;
mod plan;
mod workload;

use std::collections::BTreeSet;

pub use eviction::{Eviction, PodFate};
use jiff::Timestamp;
use serde::Serialize;

use crate::evaluate::{rank, report};
use crate::facts::Facts;
use crate::model::label;
use crate::{Finding, Fix, JobReport, Key, Kind, Need, NotChecked, Options, Report, Scope, Snapshot};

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
    explain_with(snapshot, &Snapshot::default(), kind, key, now)
}

/// The same, with what was gathered for the needs of an earlier explanation.
pub fn explain_with(
    snapshot: &Snapshot,
    gathered: &Snapshot,
    kind: Kind,
    key: &Key,
    now: Timestamp,
) -> Option<Explanation> {
    let options = Options::default();
    let mut facts = Facts::new(snapshot, gathered, &options, now);
    let is_upgrade =
        kind == Kind::Job && snapshot.jobs.get(key).is_some_and(|job| job.metadata.label(label::PLAN).is_some());
    let report =
        if is_upgrade || matches!(kind, Kind::Plan | Kind::Node) { report(&mut facts) } else { Report::default() };
    let mut explanation = match kind {
        Kind::Plan => plan::explain(&facts, report, key)?,
        Kind::Node => node::explain(&facts, &report, facts.node(&key.name)?),
        _ => workload::explain(&facts, report, kind, key)?,
    };
    if kind != Kind::Plan {
        let daemons = (kind == Kind::Node).then(|| facts.all(Kind::DaemonSet, Scope::Cluster));
        let answers = [facts.has_nodes(), facts.all(Kind::Pod, Scope::Cluster)].into_iter().chain(daemons);
        let unknowns = answers.filter_map(Result::err).chain(facts.unread());
        explanation.not_checked.extend(unknowns.map(|unknown| unknown.entry(&facts, None)));
    }
    explanation.not_checked.sort();
    explanation.not_checked.dedup();
    explanation.needs = facts.needs();
    rank(&mut explanation.findings, &options, None);
    Some(explanation)
}
