//! Persistent storage, as far as it ties a pod to some nodes.

use std::sync::Arc;

use compact_str::CompactString;
use serde::{Serialize, Serializer};

use crate::api_structs;
use crate::model::meta::{Labels, Meta, Resources, Scalar};
use crate::model::node_terms::NodeTerms;
use crate::model::selector::Selector;

api_structs! {
    /// A `PersistentVolumeClaim`, or a StatefulSet's template for one.
    pub struct Claim {
        pub metadata: Meta,
        pub spec: ClaimSpec,
    }

    pub struct ClaimSpec {
        pub volume_name: String,
        pub storage_class_name: Option<String>,
        pub access_modes: Vec<CompactString>,
        pub volume_mode: Option<CompactString>,
        /// A bound claim keeps none.
        #[serde(serialize_with = "or_empty")]
        pub resources: Option<Box<Resources>>,
        pub selector: Option<Box<Selector>>,
    }

    pub struct PersistentVolume {
        pub metadata: Meta,
        pub spec: PersistentVolumeSpec,
        pub status: PersistentVolumeStatus,
    }

    pub struct PersistentVolumeStatus {
        pub phase: CompactString,
    }

    pub struct PersistentVolumeSpec {
        /// Whether a CSI driver provides it. Its options may hold secrets.
        pub csi: Option<CsiSource>,
        pub node_affinity: VolumeAffinity,
        pub storage_class_name: CompactString,
        pub access_modes: Vec<CompactString>,
        pub volume_mode: Option<CompactString>,
        pub capacity: Capacity,
        pub claim_ref: Option<ClaimRef>,
    }

    pub struct CsiSource {
        pub driver: Box<str>,
    }

    pub struct VolumeAffinity {
        /// The volumes of one zone or node share it.
        pub required: Option<Arc<NodeTerms>>,
    }

    pub struct Capacity {
        pub storage: Option<Scalar>,
    }

    pub struct ClaimRef {
        pub namespace: CompactString,
        pub name: String,
    }

    pub struct StorageClass {
        pub metadata: Meta,
        pub provisioner: String,
        pub volume_binding_mode: String,
        pub allowed_topologies: Vec<Topology>,
    }

    pub struct Topology {
        pub match_label_expressions: Vec<TopologyLabel>,
    }

    pub struct TopologyLabel {
        pub key: String,
        pub values: Vec<String>,
    }
}

#[expect(clippy::ref_option, reason = "serde passes the field by reference")]
fn or_empty<S: Serializer>(resources: &Option<Box<Resources>>, to: S) -> Result<S::Ok, S::Error> {
    resources.as_deref().unwrap_or(&Resources::default()).serialize(to)
}

/// A claim without its metadata, which would be most of it. There may be one for each pod.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct HeldClaim {
    pub spec: ClaimSpec,
}

impl From<Box<Claim>> for Box<HeldClaim> {
    fn from(claim: Box<Claim>) -> Self {
        Self::new(HeldClaim { spec: claim.spec })
    }
}

impl PartialEq<Claim> for HeldClaim {
    fn eq(&self, other: &Claim) -> bool {
        self.spec == other.spec
    }
}

/// A volume with only the metadata that is read.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct HeldVolume {
    pub metadata: VolumeMeta,
    pub spec: PersistentVolumeSpec,
    pub status: PersistentVolumeStatus,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct VolumeMeta {
    pub name: String,
    pub labels: Labels,
}

impl From<Box<PersistentVolume>> for Box<HeldVolume> {
    fn from(volume: Box<PersistentVolume>) -> Self {
        let PersistentVolume { metadata: Meta { name, labels, .. }, spec, status } = *volume;
        Self::new(HeldVolume { metadata: VolumeMeta { name, labels }, spec, status })
    }
}

impl PartialEq<PersistentVolume> for HeldVolume {
    fn eq(&self, other: &PersistentVolume) -> bool {
        (&self.metadata.labels, &self.spec, &self.status) == (&other.metadata.labels, &other.spec, &other.status)
    }
}

impl Claim {
    /// Once it is bound, all that matters is to which volume.
    pub fn prune(&mut self) {
        self.metadata = self.metadata.identity();
        if !self.spec.volume_name.is_empty() {
            self.spec.access_modes.retain(|mode| mode == "ReadWriteOncePod");
            self.spec.access_modes.shrink_to_fit();
            let ClaimSpec { volume_name, access_modes, .. } = std::mem::take(&mut self.spec);
            self.spec = ClaimSpec { volume_name, access_modes, ..ClaimSpec::default() };
        }
    }
}

impl PersistentVolume {
    pub fn prune(&mut self) {
        self.metadata = Meta { labels: std::mem::take(&mut self.metadata.labels), ..self.metadata.identity() };
        self.spec.access_modes.shrink_to_fit();
    }
}
