//! Holds a Plan against each program that receives a part of it, one to a file.
//!
//! ```text
//! API server ─► SUC's decoder ─► SUC ─► Job API ─► kubelet ─► kubectl drain ─► Node API
//! └──────────────── no Job is made ────────────┘   └──── the first node never finishes ────┘
//! ```
//!
//! Where Kubernetes versions differ, the newest node's decides. With no node, what any version takes is valid.

mod api_server;
mod decoder;
mod drain;
mod fault;
mod job_api;
mod kubelet;
mod meant;
mod names;
mod node_api;
mod schema;
mod suc;

pub(crate) use decoder::{Outages, undecodable};
use fault::{Fault, Receiver};

use crate::Finding;
use crate::facts::Facts;
use crate::model::{Condition, Plan, PlanContainer};
use crate::rollout::Rollout;

/// Everything in the Plan that will be refused, by the first who refuses it.
pub(crate) fn findings(rollout: &Rollout) -> Vec<Finding> {
    let subject = Subject::new(rollout.facts, rollout.plan);
    let mut faults = api_server::faults(&subject);
    faults.extend(decoder::faults(&subject));
    let malformed = faults.len();
    let later = [suc::faults, job_api::faults, kubelet::faults, drain::faults, node_api::faults];
    for fault in later.iter().flat_map(|receiver| receiver(&subject, rollout)) {
        if !faults[..malformed].iter().any(|earlier| earlier.overlaps(&fault)) {
            faults.push(fault);
        }
    }
    faults.into_iter().map(|fault| fault.finding(rollout)).collect()
}

/// A Plan, and what decides which rules it is held to.
struct Subject<'a> {
    plan: &'a Plan,
    facts: &'a Facts<'a>,
    /// The API server has taken it as it is, which an older and looser CRD may explain.
    is_stored: bool,
}

impl<'a> Subject<'a> {
    fn new(facts: &'a Facts<'a>, plan: &'a Plan) -> Self {
        let was_stored = !plan.metadata.uid.is_empty() || plan.condition("Validated").is_some_and(Condition::is_true);
        Self { plan, facts, is_stored: was_stored && !plan.unapplied }
    }

    /// Each step's field, and its container.
    fn steps(&self) -> impl Iterator<Item = (&'static str, &'a PlanContainer)> + use<'a> {
        let prepare = self.plan.spec.prepare.iter().map(|prepare| ("spec.prepare", prepare));
        prepare.chain([("spec.upgrade", &self.plan.spec.upgrade)])
    }

    fn minor(&self) -> Option<u64> {
        self.facts.nodes.iter().filter_map(|node| node.kubelet.as_ref()).max().map(|release| release.number().1)
    }

    /// Whether the cluster is known to run Kubernetes 1.`minor` or later.
    fn is_at_least(&self, minor: u64) -> bool {
        self.minor().is_some_and(|own| own >= minor)
    }

    fn is_older_than(&self, minor: u64) -> bool {
        self.minor().is_some_and(|own| own < minor)
    }
}

/// The items of a list, each with its field. What is no list has none.
fn items<'v>(field: &str, list: &'v serde_json::Value) -> impl Iterator<Item = (String, &'v serde_json::Value)> {
    list.as_array().into_iter().flatten().enumerate().map(move |(index, item)| (format!("{field}.{index}"), item))
}

/// The string, or an empty one, as Go reads an absent field.
fn string(value: &serde_json::Value) -> &str {
    value.as_str().unwrap_or_default()
}
