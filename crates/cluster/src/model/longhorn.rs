//! Longhorn's objects, as far as they decide whether it lets a node be drained.

use compact_str::CompactString;
use serde::Serialize;

use crate::api_structs;
use crate::model::meta::Meta;

api_structs! {
    /// One copy of a Longhorn volume's data.
    pub struct Replica {
        pub metadata: Meta,
        pub spec: ReplicaSpec,
        pub status: ReplicaStatus,
    }

    pub struct ReplicaSpec {
        pub volume_name: CompactString,
        #[serde(rename = "nodeID")]
        pub node_id: CompactString,
        pub desire_state: CompactString,
        /// Empty until it holds the data, and again while it is rebuilt.
        pub healthy_at: CompactString,
        pub failed_at: CompactString,
        pub hard_node_affinity: CompactString,
    }

    pub struct ReplicaStatus {
        pub current_state: CompactString,
    }

    pub struct LonghornVolume {
        pub metadata: Meta,
        pub status: LonghornVolumeStatus,
    }

    pub struct LonghornVolumeStatus {
        /// The node to which it is attached, if any.
        #[serde(rename = "currentNodeID")]
        pub current_node_id: CompactString,
    }

    /// One of Longhorn's settings.
    pub struct Setting {
        pub metadata: Meta,
        pub value: String,
    }
}

/// A replica without its metadata, which would be most of it. There are several for each volume.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct HeldReplica {
    pub spec: ReplicaSpec,
    pub status: ReplicaStatus,
}

impl From<Box<Replica>> for Box<HeldReplica> {
    fn from(replica: Box<Replica>) -> Self {
        Self::new(HeldReplica { spec: replica.spec, status: replica.status })
    }
}

impl PartialEq<Replica> for HeldReplica {
    fn eq(&self, other: &Replica) -> bool {
        self.spec == other.spec && self.status == other.status
    }
}

impl HeldReplica {
    pub fn is_healthy(&self) -> bool {
        !self.spec.healthy_at.is_empty() && !self.has_failed()
    }

    pub fn has_failed(&self) -> bool {
        !self.spec.failed_at.is_empty()
    }

    /// It has never been started, or is being rebuilt.
    pub fn is_empty(&self) -> bool {
        self.spec.healthy_at.is_empty() && !self.has_failed()
    }

    pub fn is_stopped(&self) -> bool {
        self.spec.desire_state == "stopped" && self.status.current_state == "stopped"
    }
}

impl Setting {
    pub const DRAIN_POLICY: &str = "node-drain-policy";
    /// What came before the drain policy.
    pub const ALLOW_LAST_REPLICA: &str = "allow-node-drain-with-last-healthy-replica";
    /// Whether two replicas of a volume may share a node.
    pub const SOFT_ANTI_AFFINITY: &str = "replica-soft-anti-affinity";
    /// Whether a cordon detaches the volumes that no pod uses.
    pub const DETACH_WHEN_CORDONED: &str = "detach-manually-attached-volumes-when-cordoned";

    /// The other settings hold such things as the address of the backups, which a snapshot must not.
    pub fn prune(&mut self) {
        self.metadata = self.metadata.identity();
        let read = [Self::DRAIN_POLICY, Self::ALLOW_LAST_REPLICA, Self::SOFT_ANTI_AFFINITY, Self::DETACH_WHEN_CORDONED];
        if !read.contains(&&*self.metadata.name) {
            self.value.clear();
        }
    }
}
