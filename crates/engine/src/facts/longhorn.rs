//! Longhorn's replicas, by node and by volume.

use super::by_name::{Index, index, lookup};
use super::{Facts, layered};
use crate::Snapshot;
use crate::model::Replica;

pub(super) struct Replicas<'a> {
    by_node: Index<'a, Replica>,
    by_volume: Index<'a, Replica>,
}

impl<'a> Replicas<'a> {
    pub fn new(layers: [&'a Snapshot; 2]) -> Self {
        let all = || layered(layers, |layer| &layer.longhorn_replicas);
        Self {
            by_node: index(all(), |own| Some((&own.metadata.namespace, &*own.spec.node_id))),
            by_volume: index(all(), |own| Some((&own.metadata.namespace, &*own.spec.volume_name))),
        }
    }
}

impl<'a> Facts<'a> {
    pub fn replicas_on(&self, namespace: &str, node: &str) -> impl Iterator<Item = &'a Replica> + use<'a> {
        lookup(&self.replicas.by_node, namespace, node)
    }

    pub fn replicas_of(&self, namespace: &str, volume: &str) -> impl Iterator<Item = &'a Replica> + use<'a> {
        lookup(&self.replicas.by_volume, namespace, volume)
    }
}
