//! Where the pods are. A copy can lose and gain pods, which is how "what if" is asked.

use std::cell::OnceCell;

use super::is_cordoned;
use super::resources::{Amounts, requests, resource};
use crate::facts::{Facts, NodeView, PodId};

#[derive(Clone)]
pub(crate) struct Placement<'a> {
    pub facts: &'a Facts<'a>,
    /// By pod, the node on which it takes room.
    node_of: Vec<Option<usize>>,
    /// By pod, whether it is taken to run on a node that is not known.
    anywhere: Vec<bool>,
    nodes: Vec<Load>,
}

#[derive(Clone, Default)]
struct Load {
    pods: Vec<PodId>,
    cordoned: bool,
    /// Added up on first use, since most evaluations ask after few nodes.
    free: OnceCell<Amounts>,
}

impl<'a> Placement<'a> {
    /// The cluster as it is.
    pub fn new(facts: &'a Facts<'a>) -> Self {
        let nodes = facts.nodes.iter().map(|node| Load { cordoned: is_cordoned(node), ..Load::default() }).collect();
        let mut placement =
            Self { facts, node_of: vec![None; facts.pods.len()], anywhere: vec![false; facts.pods.len()], nodes };
        for (id, view) in facts.pods.iter().filter(|(_, view)| !view.pod.is_finished()) {
            placement.put(id, view.node);
        }
        placement
    }

    /// Moves a pod to a node, or with `None` takes it off its own.
    pub fn put(&mut self, pod: PodId, node: Option<usize>) {
        let spec = &self.facts.pods[pod].pod.spec;
        self.anywhere[pod] = false;
        let from = std::mem::replace(&mut self.node_of[pod], node);
        for (index, sign) in [(from, 1), (node, -1)] {
            let Some(load) = index.map(|index| &mut self.nodes[index]) else { continue };
            load.pods.retain(|own| sign < 0 || *own != pod);
            load.pods.extend((sign < 0).then_some(pod));
            let Some(free) = load.free.get_mut() else { continue };
            for (name, amount) in requests(spec) {
                *free.entry(name).or_default() += sign * amount;
            }
        }
    }

    /// Has the pod run without saying where. It takes no room, and no verdict that depends on its place is certain.
    pub fn put_anywhere(&mut self, pod: PodId) {
        self.put(pod, None);
        self.anywhere[pod] = true;
    }

    pub fn is_anywhere(&self, pod: PodId) -> bool {
        self.anywhere[pod]
    }

    pub fn cordon(&mut self, node: &NodeView, cordoned: bool) {
        self.nodes[node.index].cordoned = cordoned;
    }

    pub fn is_cordoned(&self, node: &NodeView) -> bool {
        self.nodes[node.index].cordoned
    }

    /// How empty the node is: the thousandths of its CPU and of its memory that are free, added up.
    pub fn spare(&self, node: &NodeView<'a>) -> i128 {
        let share = |name: &str| (self.free(node).get(name)? * 1000).checked_div(node.allocatable(name)?);
        ["cpu", "memory"].into_iter().filter_map(share).sum()
    }

    pub fn node_of(&self, pod: PodId) -> Option<&'a NodeView<'a>> {
        self.node_of[pod].map(|index| &self.facts.nodes[index])
    }

    pub fn pods_on(&self, node: &NodeView) -> &[PodId] {
        &self.nodes[node.index].pods
    }

    /// What the node can give, less what its pods request.
    pub(super) fn free(&self, node: &NodeView<'a>) -> &Amounts {
        self.nodes[node.index].free.get_or_init(|| {
            let allocatable = node.node.status.allocatable.iter();
            let mut free: Amounts = allocatable.map(|(name, all)| (resource(name), all.milli().unwrap_or(0))).collect();
            for (name, amount) in self.pods_on(node).iter().flat_map(|id| requests(&self.facts.pods[*id].pod.spec)) {
                *free.entry(name).or_default() -= amount;
            }
            free
        })
    }
}
