//! The words for why an operator does not release its budget.

use planwatch_cluster::text;
use planwatch_drain::{Hold, LonghornHold, LonghornPolicy, Operator, PostgresHold, RookHold, VolumeName};

use crate::model::Setting;

pub(super) fn operator(operator: Operator) -> &'static str {
    match operator {
        Operator::Longhorn => "Longhorn",
        Operator::CloudNativePg => "CloudNativePG",
        Operator::Rook => "Rook",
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
