//! The nodes by their labels, and what the cluster shows of how it grows.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::HashMap;

use crate::facts::base::{DomainIds, Domains, Facts};
use crate::model::label;
use crate::node::NodeView;

fn cached<T: Clone>(cache: &RefCell<HashMap<String, T>>, key: &str, make: impl FnOnce() -> T) -> T {
    let known = cache.borrow().get(key).cloned();
    known.unwrap_or_else(|| cache.borrow_mut().entry(key.into()).or_insert_with(make).clone())
}

impl<'a> Facts<'a> {
    pub fn all_nodes(&self) -> Rc<[usize]> {
        Rc::clone(self.topology.all.get_or_init(|| (0..self.nodes.len()).collect()))
    }

    /// The indexes of the nodes that have a label.
    pub fn labelled(&self, key: &str) -> Rc<[usize]> {
        cached(&self.topology.labelled, key, || {
            self.nodes.iter().filter(|node| node.has_label(key)).map(|node| node.index).collect()
        })
    }

    pub fn domains(&self, key: &str) -> Rc<Domains> {
        cached(&self.topology.domains, key, || {
            let mut domains: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
            for (value, node) in self.nodes.iter().filter_map(|node| Some((node.metadata.label(key)?, node))) {
                domains.entry(value).or_default().push(node.index);
            }
            Rc::new(domains.into_iter().map(|(value, nodes)| (value.into(), nodes.into())).collect())
        })
    }

    pub fn domain_ids(&self, key: &str) -> DomainIds {
        cached(&self.topology.domain_ids, key, || {
            let mut ids = vec![None; self.nodes.len()];
            for (nodes, id) in self.domains(key).values().zip(0..) {
                nodes.iter().for_each(|node| ids[*node] = Some(id));
            }
            ids.into()
        })
    }

    /// Whether a pod is in a namespace that was not read.
    pub fn lacks_a_namespace(&self) -> bool {
        let lacks_one = || self.pods.samples().any(|pod| self.namespace(&pod.namespace).is_err());
        *self.topology.lacks_a_namespace.get_or_init(lacks_one)
    }

    /// The nodes with today's control-plane label.
    pub fn servers(&self) -> impl Iterator<Item = &NodeView<'a>> {
        let servers = self.labelled(label::CONTROL_PLANE);
        (0..servers.len()).map(move |at| &self.nodes[servers[at]])
    }

    /// Whether Karpenter or the cluster autoscaler shows itself, on a node or by its own pod.
    pub fn has_autoscaler(&self) -> bool {
        *self.topology.has_autoscaler.get_or_init(|| {
            let is_one = |name: &str| {
                ["karpenter", "cluster-autoscaler", "ClusterAutoscaler"].iter().any(|mark| name.contains(mark))
            };
            let marks = self
                .nodes
                .iter()
                .flat_map(|node| node.metadata.labels.keys().chain(node.spec.taints.iter().map(|taint| &taint.key)));
            marks.map(String::as_str).chain(self.pods.samples().map(|pod| pod.workload().1)).any(is_one)
        })
    }
}
