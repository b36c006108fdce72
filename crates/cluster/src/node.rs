//! A node, with what is often asked of it.

use std::ops::Deref;

use foldhash::HashMap;

use crate::model::{Node, label};
use crate::pods::index::{PodId, Pods};
use crate::version::{Distribution, Release};

pub struct NodeView<'a> {
    pub node: &'a Node,
    pub index: usize,
    pub uid: &'a str,
    pub hostname: Option<&'a str>,
    pub kubelet: Option<Release>,
    pub distribution: Option<Distribution>,
    pub server: bool,
    pub windows: bool,
    /// Most nodes are neither, and rules pass over them without a look.
    pub is_tainted_or_down: bool,
    /// Its hostname label is not its name.
    pub misnamed: bool,
    /// Another node has the same hostname label.
    pub shares_hostname: bool,
    /// The known pods that are bound to it, those that have ended included.
    pub pods: Vec<PodId>,
}

impl NodeView<'_> {
    /// Whether it has today's control-plane label, which is what `prepare` goes by.
    pub fn is_control_plane(&self) -> bool {
        self.server && self.has_label(label::CONTROL_PLANE)
    }
}

impl Deref for NodeView<'_> {
    type Target = Node;

    fn deref(&self) -> &Node {
        self.node
    }
}

pub(super) fn views<'a>(nodes: &[&'a Node], pods: &Pods) -> Vec<NodeView<'a>> {
    let mut hostnames: HashMap<&str, usize> = HashMap::default();
    let mut views = Vec::with_capacity(nodes.len());
    for (index, node) in nodes.iter().copied().enumerate() {
        let (hostname, kubelet) = (node.metadata.label(label::HOSTNAME), &node.status.node_info.kubelet_version);
        if let Some(hostname) = hostname {
            *hostnames.entry(hostname).or_default() += 1;
        }
        views.push(NodeView {
            node,
            index,
            uid: &node.metadata.uid,
            hostname,
            kubelet: Release::parse(kubelet),
            distribution: Distribution::of_version(kubelet),
            server: node.is_server(),
            windows: node.metadata.label(label::OS) == Some("windows"),
            is_tainted_or_down: !node.spec.taints.is_empty() || !node.status.conditions.is_empty(),
            misnamed: hostname.is_some_and(|hostname| hostname != node.name()),
            shares_hostname: false,
            pods: Vec::new(),
        });
    }
    for (id, node) in pods.iter().filter_map(|(id, view)| Some((id, view.node()?))) {
        views[node].pods.push(id);
    }
    for view in &mut views {
        view.pods.shrink_to_fit();
    }
    if hostnames.len() < views.len() {
        for view in &mut views {
            view.shares_hostname = view.hostname.is_some_and(|hostname| hostnames[hostname] > 1);
        }
    }
    views
}
