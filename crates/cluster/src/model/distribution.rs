//! The objects that k3s and RKE2 add: etcd snapshots, and the values of packaged charts.

use jiff::Timestamp;

use crate::api_structs;
use crate::model::meta::{Meta, Present};

api_structs! {
    pub struct EtcdSnapshot {
        pub metadata: Meta,
        pub status: EtcdSnapshotStatus,
    }

    pub struct EtcdSnapshotStatus {
        pub creation_time: Option<Timestamp>,
        pub ready_to_use: Option<bool>,
        pub error: Option<Present>,
    }

    pub struct ChartConfig {
        pub metadata: Meta,
        pub spec: ChartConfigSpec,
    }

    pub struct ChartConfigSpec {
        pub values_content: String,
    }
}

impl EtcdSnapshot {
    /// When it was taken, if it can be restored.
    pub fn usable_since(&self) -> Option<Timestamp> {
        self.status.creation_time.filter(|_| self.status.ready_to_use == Some(true) && self.status.error.is_none())
    }
}

impl ChartConfig {
    /// Whether its values have this key, at any depth.
    pub fn has_key(&self, key: &str) -> bool {
        let lines = self.spec.values_content.lines().filter_map(|line| line.split('#').next());
        let before_colons = lines.flat_map(|line| line.rsplit(':').skip(1));
        let mut keys = before_colons.filter_map(|text| text.rsplit([' ', '{', ',']).next());
        keys.any(|own| own.trim_matches(['"', '\'']) == key)
    }

    /// Values can hold passwords, so all that is kept is which of these keys they have.
    pub fn prune<'a>(&mut self, keys: impl Iterator<Item = &'a str>) {
        self.spec.values_content = keys.filter(|key| self.has_key(key)).flat_map(|key| [key, ":\n"]).collect();
        self.metadata = self.metadata.identity();
    }
}
