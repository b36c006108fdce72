//! The objects of CloudNativePG and KubeVirt, as far as they decide whether a pod can leave its node.

use crate::api_structs;
use crate::model::meta::{Condition, Meta, condition};

api_structs! {
    /// A CloudNativePG database.
    pub struct PostgresCluster {
        pub metadata: Meta,
        pub spec: PostgresSpec,
    }

    pub struct PostgresSpec {
        pub instances: i64,
        pub node_maintenance_window: MaintenanceWindow,
    }

    pub struct MaintenanceWindow {
        pub in_progress: bool,
        #[serde(rename = "reusePVC")]
        pub reuse_pvc: Option<bool>,
    }

    /// KubeVirt's `VirtualMachineInstance`.
    pub struct VirtualMachine {
        pub metadata: Meta,
        pub spec: VirtualMachineSpec,
        pub status: VirtualMachineStatus,
    }

    pub struct VirtualMachineSpec {
        pub eviction_strategy: String,
    }

    pub struct VirtualMachineStatus {
        pub conditions: Vec<Condition>,
    }
}

impl PostgresCluster {
    /// Whether the operator builds an evicted instance again on another node, with a new volume.
    pub fn rebuilds_elsewhere(&self) -> bool {
        let window = &self.spec.node_maintenance_window;
        window.in_progress && window.reuse_pvc == Some(false)
    }
}

impl VirtualMachine {
    const MIGRATABLE: &str = "LiveMigratable";

    pub fn prune(&mut self) {
        self.metadata = self.metadata.identity();
        self.status.conditions.retain(|own| own.kind == Self::MIGRATABLE);
        self.status.conditions.iter_mut().for_each(|own| own.message.clear());
    }

    pub fn is_migratable(&self) -> bool {
        !condition(&self.status.conditions, Self::MIGRATABLE).is_some_and(Condition::is_false)
    }
}
