//! The words for why an operator does not release its budget.

use planwatch_cluster::{Key, text};
use planwatch_drain::{Hold, LonghornHold, LonghornPolicy, Operator, OperatorHold, PostgresHold, RookHold, VolumeName};

use crate::model::Setting;

pub(super) fn operator(operator: Operator) -> &'static str {
    match operator {
        Operator::Longhorn => "Longhorn",
        Operator::CloudNativePg => "CloudNativePG",
        Operator::Rook => "Rook",
        Operator::Strimzi => "Strimzi",
        Operator::Zalando => "Zalando",
        Operator::Eck => "ECK",
        Operator::KubeVirt => "KubeVirt",
    }
}

pub(super) fn hold(hold: &Hold) -> String {
    match hold {
        Hold::Overdue(name, budget) => format!("{} has not released PodDisruptionBudget {budget}", operator(*name)),
        Hold::Longhorn { why, policy, volumes, .. } => longhorn(*why, *policy, volumes),
        Hold::Postgres(database, why) => format!("the CloudNativePG database {database} {}", postgres(*why)),
        Hold::Rook(_, RookHold::OsdsDown(osds)) => {
            format!(
                "Rook allows no other OSD to be evicted until Ceph has recovered from the loss of {}",
                text::some(osds, 5)
            )
        }
        Hold::Rook(_, RookHold::PlacementGroupsUnclean) => {
            "Rook allows no OSD to be evicted there until Ceph's placement groups are clean".into()
        }
        Hold::Rook(_, RookHold::MonitorsDown(monitors)) => {
            format!("Rook allows no Ceph monitor to be evicted while {} is down", text::some(monitors, 5))
        }
        Hold::Rook(_, RookHold::TooManyMonitors) => {
            "the node has more of Rook's Ceph monitors than their quorum can spare".into()
        }
        Hold::Rook(_, RookHold::LeavesBeforeClients) => {
            "it evicts all of Ceph's monitors or OSDs, and a pod on the node then cannot unmount its Ceph volume".into()
        }
        Hold::Other(name, key, why) => other(operator(*name), key, *why),
    }
}

fn other(operator: &str, key: &Key, why: OperatorHold) -> String {
    match why {
        OperatorHold::NotRunning => {
            format!("the {operator} operator is not running, so nothing releases PodDisruptionBudget {key}")
        }
        OperatorHold::Evicted => format!(
            "it evicts the {operator} operator, which no other node can take. Nothing then releases PodDisruptionBudget {key}"
        ),
        OperatorHold::MemberDown => {
            format!("a pod of Kafka {key} is not ready, and {operator} may not move another until it is")
        }
        OperatorHold::NoReplicaToPromote => {
            format!("the {operator} database {key} has no ready replica on another node to take over from its primary")
        }
        OperatorHold::NoDrainCleaner => {
            format!(
                "the budget of Kafka {key} allows no eviction, and {operator}'s Drain Cleaner has no pod that can answer"
            )
        }
        OperatorHold::NodeIgnored => {
            format!(
                "the {operator} operator does not move the primary of {key} off a node that has the label master=true"
            )
        }
        OperatorHold::NotGreen => format!("{operator} allows no eviction while Elasticsearch {key} is not green"),
        OperatorHold::SingleMember => {
            format!("{operator} allows no eviction while Elasticsearch {key} has only one master, data or ingest node")
        }
        OperatorHold::NothingMigrates => {
            format!("{operator}'s virt-controller has no pod that can migrate the virtual machine {key}")
        }
        OperatorHold::NotMigratable => {
            format!("the {operator} virtual machine {key} cannot be migrated, and its evictionStrategy is LiveMigrate")
        }
        OperatorHold::NoNodeToMigrateTo => format!("no other node can take the {operator} virtual machine {key}"),
    }
}

fn longhorn(why: LonghornHold, policy: LonghornPolicy, volumes: &[VolumeName]) -> String {
    let named = |VolumeName { name, claim, .. }: &VolumeName| {
        claim.as_ref().map_or_else(|| name.clone(), |claim| format!("{name} (claim {claim})"))
    };
    let noun = if volumes.len() == 1 { "volume" } else { "volumes" };
    let volumes = format!("Longhorn's {noun} {}", text::some(&volumes.iter().map(named).collect::<Vec<_>>(), 5));
    let what = match why {
        LonghornHold::Attached => return format!("a pod that the drain leaves there keeps {volumes} attached"),
        LonghornHold::AttachedWithoutPod => return format!("no pod uses {volumes}, so the drain does not detach it"),
        LonghornHold::NoNodeForReplica if policy == LonghornPolicy::Evict => {
            format!("no other node can take its replica of {volumes}")
        }
        LonghornHold::NoNodeForReplica => format!("no other node can take the last healthy replica of {volumes}"),
        LonghornHold::DrainedTogether => {
            format!("every healthy replica of {volumes} is on a node that is drained at the same time")
        }
        LonghornHold::NoHealthyReplica => format!("no other node has a healthy replica of {volumes}"),
        LonghornHold::OthersCordoned | LonghornHold::LastHealthyReplica => {
            format!("the node has the last healthy replica of {volumes}")
        }
    };
    format!("{what}, and the {} is {}", Setting::DRAIN_POLICY, policy.value())
}

fn postgres(why: PostgresHold) -> &'static str {
    match why {
        PostgresHold::SingleInstance => "has no second instance to take over from its primary",
        PostgresHold::NoReadyStandby => "has no second ready instance to take over from its primary",
        PostgresHold::StandbysCordoned => "has no second ready instance on a node that is not cordoned",
        PostgresHold::InstanceNotReady => "has an instance that is not ready, and does not switch over until it is",
        PostgresHold::ReplicaDown => "lets only one replica be down, and another is not ready",
        PostgresHold::ReplicasShareNode => {
            "lets only one replica be down, and has two instances that can run only there"
        }
    }
}
