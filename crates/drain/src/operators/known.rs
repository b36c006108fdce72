//! The table of the operators whose rules are known.

use planwatch_cluster::model::Budget;
use planwatch_cluster::{Edits, Facts, PodInfo};

use crate::operators::cordon::Cordon;
use crate::operators::hold::{Hold, Operator, OperatorHold, RookHold};
use crate::operators::presence::absence;
use crate::operators::{elasticsearch, kubevirt, longhorn, postgres, rook, strimzi, zalando};
use crate::remedy::{Advice, Remedy};

pub(crate) struct Rules {
    pub name: Operator,
    /// Whether the pod serves the operator's data, with or without a budget at this moment.
    holds_data: fn(&PodInfo) -> bool,
    /// Whether a budget over this pod is one that the operator manages.
    owns: fn(&Facts, &Budget, &PodInfo) -> bool,
    /// What keeps the pod on its node once that is cordoned, and whether that is certain.
    hold: fn(&Cordon, &Budget, &PodInfo) -> Option<(Hold, bool)>,
    /// The labels that the operator's own pods have in its manifests and charts.
    labels: &'static [(&'static str, &'static str)],
}

impl Rules {
    /// The operator's own rule, and then whether it is there to apply it.
    pub fn hold(&self, cordon: &Cordon, budget: &Budget, pod: &PodInfo) -> Option<(Hold, bool)> {
        let absent = || {
            let is_needed = self.name != Operator::Rook || rook::needs_operator(cordon, pod);
            let why = absence(cordon, self.labels).filter(|_| is_needed)?;
            Some((Hold::Other(self.name, budget.metadata.key(), why), false))
        };
        (self.hold)(cordon, budget, pod).or_else(absent)
    }
}

const NAME: &str = "app.kubernetes.io/name";

const OPERATORS: &[Rules] = &[
    Rules {
        name: Operator::Longhorn,
        holds_data: longhorn::is_instance_manager,
        owns: longhorn::owns,
        hold: longhorn::hold,
        labels: &[("app", "longhorn-manager")],
    },
    Rules {
        name: Operator::CloudNativePg,
        holds_data: postgres::is_instance,
        owns: postgres::owns,
        hold: postgres::hold,
        labels: &[(NAME, "cloudnative-pg")],
    },
    Rules {
        name: Operator::Rook,
        holds_data: rook::is_osd_or_monitor,
        owns: rook::owns,
        hold: rook::hold,
        labels: &[("app", "rook-ceph-operator")],
    },
    Rules {
        name: Operator::Strimzi,
        holds_data: strimzi::is_member,
        owns: strimzi::owns,
        hold: strimzi::hold,
        labels: &[("strimzi.io/kind", "cluster-operator")],
    },
    Rules {
        name: Operator::Zalando,
        holds_data: zalando::is_member,
        owns: zalando::owns,
        hold: zalando::hold,
        labels: &[(NAME, "postgres-operator"), ("name", "postgres-operator")],
    },
    Rules {
        name: Operator::Eck,
        holds_data: elasticsearch::is_member,
        owns: elasticsearch::owns,
        hold: elasticsearch::hold,
        labels: &[("control-plane", "elastic-operator"), (NAME, "elastic-operator")],
    },
    Rules {
        name: Operator::KubeVirt,
        holds_data: kubevirt::is_launcher,
        owns: kubevirt::owns,
        hold: |_, _, _| None,
        // Its own rule looks for its controller, since a machine may have no budget.
        labels: &[],
    },
];

pub(crate) fn operator_of(facts: &Facts, budget: &Budget, pod: &PodInfo) -> Option<&'static Rules> {
    OPERATORS.iter().find(|operator| (operator.owns)(facts, budget, pod))
}

pub(crate) fn holds_data(pod: &PodInfo) -> bool {
    OPERATORS.iter().any(|operator| (operator.holds_data)(pod))
}

/// What holds a pod that the drain removes, whether or not a budget selects it.
pub(crate) fn hold_without_budget<'c, 'a: 'c>(
    facts: &Facts,
    cordon: impl FnOnce() -> Cordon<'c, 'a>,
    pod: &PodInfo,
    is_evicted: bool,
) -> Option<(Hold, bool)> {
    if kubevirt::is_launcher(pod) && is_evicted {
        kubevirt::hold(&cordon(), pod)
    } else if rook::is_client(facts, pod) {
        rook::leaves_before_clients(&cordon())
    } else {
        None
    }
}

pub(crate) fn remedies_for(hold: &Hold) -> Vec<Remedy> {
    match hold {
        Hold::Overdue(Operator::Zalando, _) => {
            [Advice::RestartOperator(Operator::Zalando), Advice::SwitchOver].map(Remedy::Advice).into()
        }
        Hold::Overdue(operator, budget) => {
            vec![Remedy::Advice(Advice::ReadOperatorLog(*operator, budget.namespace.clone()))]
        }
        Hold::Longhorn { namespace, why, policy, volumes } => longhorn::remedies(namespace, *why, *policy, volumes),
        Hold::Postgres(database, why) => postgres::remedies(database, *why),
        Hold::Other(operator, key, why) => vec![Remedy::Advice(match why {
            OperatorHold::NotRunning | OperatorHold::NothingMigrates => Advice::StartOperator(*operator),
            OperatorHold::NoDrainCleaner => Advice::StartDrainCleaner,
            OperatorHold::NodeIgnored => Advice::SwitchOver,
            OperatorHold::Evicted => Advice::MoveOperator(*operator),
            OperatorHold::MemberDown | OperatorHold::NoReplicaToPromote | OperatorHold::NotGreen => {
                Advice::RepairMembers(key.clone())
            }
            OperatorHold::SingleMember => Advice::AddElasticsearchNode(key.clone()),
            OperatorHold::NotMigratable | OperatorHold::NoNodeToMigrateTo => Advice::StopMachine(key.clone()),
        })],
        Hold::Rook(_, RookHold::LeavesBeforeClients) => vec![Remedy::Advice(Advice::StopCephClients)],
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
