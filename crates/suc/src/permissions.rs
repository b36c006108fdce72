//! The objects on which a Plan's steps need each permission.

use planwatch_cluster::{Key, NodeView, Right};

use crate::model::Plan;
use crate::upgrades::Upgrades;

/// The nodes of a Plan that are asked about one by one.
pub const MOST_NODES: usize = 50;

impl Upgrades<'_> {
    /// The objects on which the Plan's steps use a permission while they upgrade this node.
    pub fn objects_of(&self, right: Right, plan: &Plan, node: &NodeView) -> Vec<Key> {
        let drain = plan.drain_options().unwrap_or_default();
        match right {
            Right::GetPlans => plan.waits_for().map(|name| Key::new(plan.namespace(), name)).into_iter().collect(),
            Right::ListNodes | Right::ListPods => vec![Key::default()],
            Right::PatchNodes if node.spec.unschedulable => Vec::new(),
            Right::GetNodes | Right::PatchNodes => vec![Key::new("", node.name())],
            // kubectl looks up the DaemonSet of a running pod even when it is told to leave such pods alone.
            Right::GetDaemonSets => {
                let daemons = self.pods_on(node).filter(|pod| drain.selects(pod) && pod.is_daemon());
                daemons.map(|pod| Key::new(&pod.namespace, pod.workload().1)).collect()
            }
            Right::EvictPods | Right::DeletePods | Right::GetPods => {
                self.pods_on(node).filter(|pod| drain.removes(pod)).map(|pod| pod.key()).collect()
            }
        }
    }
}
