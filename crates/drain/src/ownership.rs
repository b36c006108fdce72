//! The general rule for operators: what one of them controls may change once a node is cordoned, so it proves nothing.

use planwatch_cluster::model::Budget;
use planwatch_cluster::{Facts, Key};

use crate::outcome::{Obstacle, Stall};
use crate::webhooks::eviction_webhook;

/// What may end a stall in a way that the rehearsal does not know.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mover {
    /// The object from which an operator generates the budget.
    Owner {
        kind: String,
        owner: Key,
    },
    /// The operator that the budget's `managed-by` label names.
    Manager(String),
    EvictionWebhook(String),
}

pub(crate) fn operator_behind(budget: &Budget) -> Option<Mover> {
    let metadata = &budget.metadata;
    // These own a budget only so that it is deleted with them.
    let is_built_in = |kind: &str| matches!(kind, "Deployment" | "StatefulSet" | "ReplicaSet" | "DaemonSet");
    let owner = metadata.owner().filter(|owner| !is_built_in(&owner.kind));
    let owner =
        owner.map(|own| Mover::Owner { kind: own.kind.clone(), owner: Key::new(&metadata.namespace, &own.name) });
    let manager = metadata.label("app.kubernetes.io/managed-by").filter(|name| name.contains("operator"));
    owner.or_else(|| manager.map(|name| Mover::Manager(name.into())))
}

pub fn mover(facts: &Facts, stall: &Stall) -> Option<Mover> {
    let budgets = match &stall.obstacle {
        Obstacle::Budget(budget, _) => std::slice::from_ref(budget),
        Obstacle::SeveralBudgets(budgets) => budgets.as_slice(),
        _ => return None,
    };
    let webhook = || stall.pods.iter().find_map(|id| eviction_webhook(facts, &facts.pods[*id]));
    let mut budgets = budgets.iter().filter_map(|key| facts.get(|layer| &layer.budgets, key));
    budgets.find_map(operator_behind).or_else(|| webhook().map(|own| Mover::EvictionWebhook(own.name.clone())))
}
