//! The workloads whose replicas a drain can move, each under a number.

use foldhash::HashMap;
use planwatch_cluster::{Facts, PodId, PodInfo};

pub(crate) type WorkloadId = usize;

pub(crate) struct Workloads {
    /// By shape.
    ids: Vec<Option<WorkloadId>>,
    /// The ready pods of each workload.
    pub ready: Vec<Vec<PodId>>,
    /// By pod: a number that it shares with the other pods of its controller.
    owners: Vec<PodId>,
}

/// Whether something keeps a number of such pods running on whichever nodes fit.
fn is_replica(pod: &PodInfo) -> bool {
    pod.owner.as_ref().is_some_and(|owner| !matches!(&*owner.kind, "Job" | "DaemonSet" | "Node"))
}

impl Workloads {
    pub fn new(facts: &Facts) -> Self {
        let (mut by_name, mut ready, mut ids) = (HashMap::default(), Vec::<Vec<PodId>>::new(), Vec::new());
        for pod in facts.pods.samples() {
            let is_serving = is_replica(pod) && pod.is_live() && pod.is_ready();
            let id = is_serving.then(|| *by_name.entry((&pod.namespace, pod.workload())).or_insert(ready.len()));
            if let Some(id) = id {
                ready.resize_with(ready.len().max(id + 1), Vec::new);
                ready[id].extend(facts.pods.replicas(pod.shape_id()));
            }
            ids.push(id);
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
