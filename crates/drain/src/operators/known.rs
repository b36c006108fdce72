//! The table of the operators whose rules are known.

use planwatch_cluster::model::Budget;
use planwatch_cluster::{Edits, Facts, PodInfo};

use crate::operators::cordon::Cordon;
use crate::operators::hold::{Hold, Operator};
use crate::operators::{longhorn, postgres, rook};
use crate::remedy::{Advice, Remedy};

pub(crate) struct Rules {
    pub name: Operator,
    /// Whether the pod serves the operator's data, with or without a budget at this moment.
    holds_data: fn(&PodInfo) -> bool,
    /// Whether a budget over this pod is one that the operator manages.
    owns: fn(&Facts, &Budget, &PodInfo) -> bool,
    /// What keeps the pod on its node once that is cordoned, and whether that is certain.
    pub hold: fn(&Cordon, &Budget, &PodInfo) -> Option<(Hold, bool)>,
}

const OPERATORS: &[Rules] = &[
    Rules {
        name: Operator::Longhorn,
        holds_data: longhorn::is_instance_manager,
        owns: longhorn::owns,
        hold: longhorn::hold,
    },
    Rules {
        name: Operator::CloudNativePg,
        holds_data: postgres::is_instance,
        owns: postgres::owns,
        hold: postgres::hold,
    },
    Rules { name: Operator::Rook, holds_data: rook::is_osd_or_monitor, owns: rook::owns, hold: rook::hold },
];

pub(crate) fn operator_of(facts: &Facts, budget: &Budget, pod: &PodInfo) -> Option<&'static Rules> {
    OPERATORS.iter().find(|operator| (operator.owns)(facts, budget, pod))
}

pub(crate) fn holds_data(pod: &PodInfo) -> bool {
    OPERATORS.iter().any(|operator| (operator.holds_data)(pod))
}

pub(crate) fn remedies_for(hold: &Hold) -> Vec<Remedy> {
    match hold {
        Hold::Overdue(operator, budget) => {
            vec![Remedy::Advice(Advice::ReadOperatorLog(*operator, budget.namespace.clone()))]
        }
        Hold::Longhorn { namespace, why, policy, volumes } => longhorn::remedies(namespace, *why, *policy, volumes),
        Hold::Postgres(database, why) => postgres::remedies(database, *why),
        Hold::Rook(namespace, _) => vec![Remedy::Advice(Advice::RepairCeph(namespace.clone()))],
    }
}

/// Makes the changes that the operator would make after the remedy.
pub(crate) fn apply_for_operator(remedy: &Remedy, facts: &Facts, edits: &mut Edits) {
    match remedy {
        Remedy::LonghornPolicy { namespace, policy } => longhorn::set_policy(namespace, *policy, edits),
        Remedy::LonghornReplicas(volumes) => {
            for (volume, node) in volumes {
                longhorn::add_replica(volume, node, edits);
            }
        }
        Remedy::PostgresSecondInstance(database) => postgres::add_instance(facts, database, edits),
        Remedy::PostgresWithoutBudgets(database) => postgres::remove_budgets(facts, database, edits),
        _ => {}
    }
}
