//! Longhorn's replicas, by node and by volume.

use crate::layer::{Layer, layered};
use crate::model::HeldReplica;

/// Replicas with their namespaces, sorted by that and by one name in their specs.
struct Sorted<'a> {
    replicas: Vec<(&'a String, &'a HeldReplica)>,
    name: fn(&HeldReplica) -> &str,
}

impl<'a> Sorted<'a> {
    fn new(layers: &[&'a Layer], name: fn(&HeldReplica) -> &str) -> Self {
        let all = layered(layers.to_vec(), |layer| &layer.longhorn_replicas);
        let mut replicas: Vec<_> = all.map(|(key, replica)| (&key.namespace, replica)).collect();
        replicas.sort_by_key(|(namespace, replica)| (*namespace, name(replica)));
        Self { replicas, name }
    }

    fn under(&self, wanted: (&str, &str)) -> impl Iterator<Item = &'a HeldReplica> + use<'a, '_> {
        let place = |(namespace, replica): &(&'a String, &'a HeldReplica)| (namespace.as_str(), (self.name)(replica));
        let from = &self.replicas[self.replicas.partition_point(|replicas| place(replicas) < wanted)..];
        from[..from.iter().take_while(|from| place(from) == wanted).count()].iter().map(|(_, replica)| *replica)
    }
}

pub struct Replicas<'a> {
    by_node: Sorted<'a>,
    by_volume: Sorted<'a>,
}

impl<'a> Replicas<'a> {
    pub fn new(layers: &[&'a Layer]) -> Self {
        Self {
            by_node: Sorted::new(layers, |own| &own.spec.node_id),
            by_volume: Sorted::new(layers, |own| &own.spec.volume_name),
        }
    }

    pub fn on(&self, namespace: &str, node: &str) -> impl Iterator<Item = &'a HeldReplica> + use<'a, '_> {
        self.by_node.under((namespace, node))
    }

    pub fn of(&self, namespace: &str, volume: &str) -> impl Iterator<Item = &'a HeldReplica> + use<'a, '_> {
        self.by_volume.under((namespace, volume))
    }
}
