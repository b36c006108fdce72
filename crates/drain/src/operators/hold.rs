//! Why an operator does not release its budget.

use planwatch_cluster::Key;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Operator {
    Longhorn,
    CloudNativePg,
    Rook,
    Strimzi,
    Zalando,
    Eck,
    KubeVirt,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Hold {
    /// The drain has waited too long for this budget, and the operator's rule shows no reason.
    Overdue(Operator, Key),
    Longhorn {
        namespace: String,
        why: LonghornHold,
        policy: LonghornPolicy,
        volumes: Vec<VolumeName>,
    },
    /// With the database.
    Postgres(Key, PostgresHold),
    /// With the namespace.
    Rook(String, RookHold),
    /// With the budget, the cluster or the virtual machine that it concerns.
    Other(Operator, Key, OperatorHold),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum OperatorHold {
    /// The operator itself has no working pod.
    NotRunning,
    /// The drain evicts the operator, and no other node can take it.
    Evicted,
    MemberDown,
    /// Strimzi's Drain Cleaner cannot answer, and the budget allows nothing by itself.
    NoDrainCleaner,
    NoReplicaToPromote,
    /// Zalando's operator does not act on the cordon of this node.
    NodeIgnored,
    NotGreen,
    SingleMember,
    NotMigratable,
    NoNodeToMigrateTo,
    /// KubeVirt's controller cannot run during the drain.
    NothingMigrates,
}

impl Hold {
    /// Whether both concern one database or one volume, for whatever reason.
    pub(crate) fn has_the_subject_of(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Longhorn { volumes, .. }, Self::Longhorn { volumes: others, .. }) => {
                volumes.iter().any(|volume| others.iter().any(|other| other.name == volume.name))
            }
            (Self::Postgres(database, _), Self::Postgres(other, _)) => database == other,
            _ => false,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct VolumeName {
    pub name: String,
    pub claim: Option<Key>,
    /// Whether it has a replica on another node, healthy or not.
    #[serde(skip)]
    pub has_other_replicas: bool,
    /// A node that could take another replica.
    #[serde(skip)]
    pub free_node: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum LonghornHold {
    /// A pod that the drain leaves on the node keeps the volume attached.
    Attached,
    /// The volume is attached to the node, and no pod uses it.
    AttachedWithoutPod,
    /// No other node can take the node's replica.
    NoNodeForReplica,
    /// Every healthy replica is on a node that is drained at the same time.
    DrainedTogether,
    /// The other healthy replicas are on nodes that someone has cordoned.
    OthersCordoned,
    NoHealthyReplica,
    LastHealthyReplica,
}

/// Longhorn's `node-drain-policy`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum LonghornPolicy {
    BlockLastReplica,
    AllowStopped,
    AlwaysAllow,
    Evict,
    EvictLastReplica,
}

impl LonghornPolicy {
    pub(crate) const ALL: [Self; 5] =
        [Self::BlockLastReplica, Self::AllowStopped, Self::AlwaysAllow, Self::Evict, Self::EvictLastReplica];

    pub fn value(self) -> &'static str {
        match self {
            Self::BlockLastReplica => "block-if-contains-last-replica",
            Self::AllowStopped => "allow-if-replica-is-stopped",
            Self::AlwaysAllow => "always-allow",
            Self::Evict => "block-for-eviction",
            Self::EvictLastReplica => "block-for-eviction-if-contains-last-replica",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum PostgresHold {
    SingleInstance,
    NoReadyStandby,
    /// Every ready standby is on a cordoned node, or can run only on one.
    StandbysCordoned,
    /// The operator does not switch over while an instance runs and is not ready.
    InstanceNotReady,
    /// Only one replica may be down, and another one already is.
    ReplicaDown,
    /// Only one replica may be down, and two can run only on this node.
    ReplicasShareNode,
}

/// The workloads are those that are down.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum RookHold {
    OsdsDown(Vec<Key>),
    PlacementGroupsUnclean,
    MonitorsDown(Vec<Key>),
    TooManyMonitors,
    /// The drain evicts every monitor or every OSD, so a pod on the node cannot unmount its volume.
    LeavesBeforeClients,
}
