//! Longhorn's objects, as far as they decide whether it lets a node be drained.

use super::{Meta, api_structs};

api_structs! {
    /// One copy of a Longhorn volume's data.
    pub struct Replica {
        pub metadata: Meta,
        pub spec: ReplicaSpec,
        pub status: ReplicaStatus,
    }

    pub struct ReplicaSpec {
        pub volume_name: String,
        #[serde(rename = "nodeID")]
        pub node_id: String,
        pub desire_state: String,
        /// Empty until it holds the data, and again while it is rebuilt.
        pub healthy_at: String,
        pub failed_at: String,
        pub hard_node_affinity: String,
    }

    pub struct ReplicaStatus {
        pub current_state: String,
    }

    /// One of Longhorn's settings.
    pub struct Setting {
        pub metadata: Meta,
        pub value: String,
    }
}

impl Replica {
    pub(crate) fn is_healthy(&self) -> bool {
        !self.spec.healthy_at.is_empty() && !self.has_failed()
    }

    pub(crate) fn has_failed(&self) -> bool {
        !self.spec.failed_at.is_empty()
    }

    /// It has never been started, or is being rebuilt.
    pub(crate) fn is_empty(&self) -> bool {
        self.spec.healthy_at.is_empty() && !self.has_failed()
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.spec.desire_state == "stopped" && self.status.current_state == "stopped"
    }
}

impl Setting {
    pub(crate) const DRAIN_POLICY: &str = "node-drain-policy";
    /// What came before the drain policy.
    pub(crate) const ALLOW_LAST_REPLICA: &str = "allow-node-drain-with-last-healthy-replica";
    /// Whether two replicas of a volume may share a node.
    pub(crate) const SOFT_ANTI_AFFINITY: &str = "replica-soft-anti-affinity";

    /// The other settings hold such things as the address of the backups, which a snapshot must not.
    pub(crate) fn prune(&mut self) {
        self.metadata = self.metadata.identity();
        if ![Self::DRAIN_POLICY, Self::ALLOW_LAST_REPLICA, Self::SOFT_ANTI_AFFINITY].contains(&&*self.metadata.name) {
            self.value.clear();
        }
    }
}
