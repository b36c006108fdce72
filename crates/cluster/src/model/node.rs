//! Nodes.

use std::collections::BTreeSet;

use crate::api_structs;
use crate::model::held_images::HeldImages;
use crate::model::map::SmallMap;
use crate::model::meta::{Condition, Meta, Scalar, condition, label};
use crate::model::taint::Taint;
use crate::text;

/// The condition in which k3s and RKE2 report on a node's etcd member.
const ETCD_VOTER: &str = "EtcdIsVoter";

api_structs! {
    pub struct Node {
        pub metadata: Meta,
        pub spec: NodeSpec,
        pub status: NodeStatus,
    }

    pub struct NodeSpec {
        pub taints: Vec<Taint>,
        pub unschedulable: bool,
        /// Whether the node's file has the field, even empty or false. Applying a file without it leaves it alone.
        #[serde(skip)]
        pub states_taints: bool,
        #[serde(skip)]
        pub states_unschedulable: bool,
    }

    pub struct NodeStatus {
        pub allocatable: SmallMap<Scalar>,
        pub conditions: Vec<Condition>,
        pub images: HeldImages,
        pub node_info: NodeInfo,
    }

    pub struct NodeInfo {
        pub kubelet_version: String,
        pub os_image: String,
    }
}

impl Node {
    pub fn name(&self) -> &str {
        &self.metadata.name
    }

    pub fn has_label(&self, key: &str) -> bool {
        self.metadata.labels.contains_key(key)
    }

    /// The Ready condition, if it is there and is not True.
    pub fn not_ready(&self) -> Option<&Condition> {
        condition(&self.status.conditions, "Ready").filter(|ready| !ready.is_true())
    }

    /// Whether its etcd member is unhealthy, a learner or no member at all. Its kubelet may still be Ready.
    pub fn has_lost_its_vote(&self) -> bool {
        condition(&self.status.conditions, ETCD_VOTER).is_some_and(Condition::is_false)
    }

    /// Whether it has any of the roles that k3s, RKE2 and kubeadm give to servers.
    pub fn is_server(&self) -> bool {
        [label::CONTROL_PLANE, label::MASTER, label::ETCD].iter().any(|role| self.has_label(role))
    }

    /// Sorted. `master` counts as `control-plane`, so that servers which joined before and after the rename are peers.
    pub fn roles(&self) -> Vec<&str> {
        let roles = self.metadata.labels.keys().filter_map(|key| key.strip_prefix(label::ROLE));
        let roles: BTreeSet<&str> = roles.map(|role| if role == "master" { "control-plane" } else { role }).collect();
        Vec::from_iter(roles)
    }

    pub fn allocatable(&self, resource: &str) -> Option<i128> {
        self.status.allocatable.get(resource)?.milli()
    }

    /// What has changed since `before` that could change a verdict, as the rest of a sentence about the node.
    pub fn change_since(&self, before: &Self) -> Option<String> {
        let is_new = |taint: &&Taint| taint.blocks() && !before.spec.taints.contains(taint);
        let taints = text::list(self.spec.taints.iter().filter(is_new));
        if !taints.is_empty() {
            return Some(format!("gained the taint {taints}"));
        }
        let (old, new) = (&before.metadata.labels, &self.metadata.labels);
        let set =
            new.iter().filter(|(key, value)| old.get(key) != Some(value)).map(|(key, value)| format!("{key}={value}"));
        let labels =
            text::list(set.chain(old.keys().filter(|key| !new.contains_key(key)).map(|key| format!("{key}-"))));
        (!labels.is_empty()).then(|| format!("was labelled {labels}"))
    }

    /// Keeps only the conditions that report trouble, and the sizes of huge pages that it has any of.
    pub fn prune(&mut self) {
        self.status
            .conditions
            .retain(|condition| condition.is_true() != matches!(&*condition.kind, "Ready" | ETCD_VOTER));
        self.status.conditions.shrink_to_fit();
        self.status.allocatable.retain(|name, amount| !name.starts_with("hugepages-") || amount.milli() != Some(0));
        self.spec.taints.shrink_to_fit();
        self.metadata.finalizers = Vec::new();
    }
}
