//! The workloads whose replicas a drain can move, each under a number.

use planwatch_cluster::{Facts, PodId};

pub(crate) type WorkloadId = usize;

pub(crate) struct Workloads {
    /// By shape.
    ids: Vec<Option<WorkloadId>>,
    /// The ready pods of each workload.
    pub ready: Vec<Vec<PodId>>,
}

impl Workloads {
    pub fn new(facts: &Facts) -> Self {
        let ready = facts.pods.workloads(|pod| pod.is_replica() && pod.is_live() && pod.is_ready());
        let mut ids = vec![None; facts.pods.samples().len()];
        for (id, pod) in ready.iter().enumerate().flat_map(|(id, pods)| pods.iter().map(move |pod| (id, *pod))) {
            ids[facts.pods[pod].shape_id()] = Some(id);
        }
        Self { ids, ready }
    }

    /// The workload of a pod that is ready now.
    pub fn of(&self, facts: &Facts, pod: PodId) -> Option<WorkloadId> {
        self.ids[facts.pods[pod].shape_id()]
    }
}
