//! The Plan that is validated.

use crate::context::Context;
use crate::model::{Condition, Plan, PlanContainer};

/// A Plan, and what decides which rules it is held to.
pub(super) struct Subject<'a> {
    pub(super) plan: &'a Plan,
    pub(super) facts: &'a Context<'a>,
    /// The API server has taken it as it is, which an older and looser CRD may explain.
    pub(super) is_stored: bool,
}

impl<'a> Subject<'a> {
    pub(super) fn new(facts: &'a Context<'a>, plan: &'a Plan) -> Self {
        let was_stored = !plan.metadata.uid.is_empty() || plan.condition("Validated").is_some_and(Condition::is_true);
        Self { plan, facts, is_stored: was_stored && !plan.unapplied }
    }

    /// Each step's field, and its container.
    pub(super) fn steps(&self) -> impl Iterator<Item = (&'static str, &'a PlanContainer)> + use<'a> {
        let prepare = self.plan.spec.prepare.iter().map(|prepare| ("spec.prepare", prepare));
        prepare.chain([("spec.upgrade", &self.plan.spec.upgrade)])
    }

    pub(super) fn minor(&self) -> Option<u64> {
        self.facts.nodes.iter().filter_map(|node| node.kubelet.as_ref()).max().map(|release| release.number().1)
    }

    /// Whether the cluster is known to run Kubernetes 1.`minor` or later.
    pub(super) fn is_at_least(&self, minor: u64) -> bool {
        self.minor().is_some_and(|own| own >= minor)
    }

    pub(super) fn is_older_than(&self, minor: u64) -> bool {
        self.minor().is_some_and(|own| own < minor)
    }
}

/// The items of a list, each with its field. What is no list has none.
pub(super) fn items<'v>(
    field: &str,
    list: &'v serde_json::Value,
) -> impl Iterator<Item = (String, &'v serde_json::Value)> {
    list.as_array().into_iter().flatten().enumerate().map(move |(index, item)| (format!("{field}.{index}"), item))
}

/// The string, or an empty one, as Go reads an absent field.
pub(super) fn string(value: &serde_json::Value) -> &str {
    value.as_str().unwrap_or_default()
}
