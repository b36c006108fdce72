//! Budgets that their own operator releases after a cordon, each with the rule by which it does.
//!
//! Such a budget allows no disruption on a healthy cluster, so its numbers say nothing about a drain.

mod cordon;
mod longhorn;
mod postgres;
mod rook;

pub(super) use cordon::Cordon;

use crate::PodInfo;
use crate::facts::Facts;
use crate::model::Budget;
use crate::{Fix, text};

/// Why an operator does not release its budget.
pub(super) struct Hold {
    /// It completes "The drain cannot finish: ".
    pub why: String,
    pub fixes: Vec<Fix>,
    /// It rests on nothing that may pass.
    pub proven: bool,
}

pub(super) struct Operator {
    name: &'static str,
    /// Whether the pod serves the operator's data, with or without a budget at this moment.
    holds_data: fn(&PodInfo) -> bool,
    /// Whether a budget over this pod is one that the operator manages.
    owns: fn(&Facts, &Budget, &PodInfo) -> bool,
    /// What keeps the pod on its node once that is cordoned.
    pub hold: fn(&Cordon, &Budget, &PodInfo) -> Option<Hold>,
}

const OPERATORS: &[Operator] = &[
    Operator {
        name: "Longhorn",
        holds_data: longhorn::is_instance_manager,
        owns: longhorn::owns,
        hold: longhorn::hold,
    },
    Operator { name: "CloudNativePG", holds_data: postgres::is_instance, owns: postgres::owns, hold: postgres::hold },
    Operator { name: "Rook", holds_data: rook::is_osd_or_monitor, owns: rook::owns, hold: rook::hold },
];

pub(super) fn operator_of(facts: &Facts, budget: &Budget, pod: &PodInfo) -> Option<&'static Operator> {
    OPERATORS.iter().find(|operator| (operator.owns)(facts, budget, pod))
}

pub(super) fn holds_data(pod: &PodInfo) -> bool {
    OPERATORS.iter().any(|operator| (operator.holds_data)(pod))
}

impl Operator {
    /// For a drain that has waited in vain, though the rule shows no reason.
    pub fn overdue(&self, budget: &Budget) -> Hold {
        let advice = format!("{}'s own log says what it waits for. To see its objects' Events", self.name);
        Hold {
            why: format!("{} has not released PodDisruptionBudget {}", self.name, budget.metadata.key()),
            fixes: vec![Fix::command(&advice, format!("{} get events", kubectl(budget)))],
            proven: false,
        }
    }
}

/// Whether the budget's selector demands this label.
fn selects(budget: &Budget, key: &str, value: &str) -> bool {
    budget.spec.selector.iter().any(|selector| selector.demands().any(|(own, wanted)| own == key && wanted == value))
}

/// The start of a command in the budget's namespace.
fn kubectl(budget: &Budget) -> String {
    format!("kubectl -n {}", text::shell(&budget.metadata.namespace))
}

fn patch(budget: &Budget, resource: &str, name: &str, patch: &serde_json::Value) -> String {
    format!("{} patch {} --type merge -p '{patch}'", kubectl(budget), text::shell(&format!("{resource}/{name}")))
}
