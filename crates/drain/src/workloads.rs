//! The workloads whose replicas a drain can move, each under a number.

use foldhash::HashMap;
use planwatch_cluster::{Facts, PodId};

pub(crate) type WorkloadId = usize;

pub(crate) struct Workloads {
    /// By shape.
    ids: Vec<Option<WorkloadId>>,
    /// The ready pods of each workload.
    pub ready: Vec<Vec<PodId>>,
    /// By pod: a number that it shares with the other pods of its controller.
    owners: Vec<PodId>,
}

impl Workloads {
    pub fn new(facts: &Facts) -> Self {
        let ready = facts.pods.workloads(|pod| pod.is_replica() && pod.is_live() && pod.is_ready());
        let mut ids = vec![None; facts.pods.samples().len()];
        for (id, pod) in ready.iter().enumerate().flat_map(|(id, pods)| pods.iter().map(move |pod| (id, *pod))) {
            ids[facts.pods[pod].shape_id()] = Some(id);
        }
        let mut firsts = HashMap::default();
        let owners = facts.pods.iter().map(|(id, pod)| *firsts.entry(&pod.owner).or_insert(id)).collect();
        Self { ids, ready, owners }
    }

    pub fn are_siblings(&self, one: PodId, other: PodId) -> bool {
        self.owners[one as usize] == self.owners[other as usize]
    }

    /// The workload of a pod that is ready now.
    pub fn of(&self, facts: &Facts, pod: PodId) -> Option<WorkloadId> {
        self.ids[facts.pods[pod].shape_id()]
    }
}
