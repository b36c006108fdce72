//! Stops a list before it, or the evaluation after it, takes the process past its memory limit.

use std::cell::Cell;

use planwatch_engine::{Kind, PodInfo};

use crate::api::Error;

const MIB: usize = 1 << 20;
/// Kept free for the next pages, and for the watches.
const HEADROOM: usize = 16 * MIB;
/// Kept free for what an evaluation takes beside the objects, with the trials of its fixes.
const FOR_EACH_POD: usize = 400;
const FOR_EACH_WORKLOAD: usize = 1200;
/// What a pod takes in all, with its budget and its volume, in a cluster of very small workloads.
const TO_ADVISE: usize = 5000;

/// The kinds of which a cluster has more the more pods it has. The others are always listed.
const NUMEROUS: [Kind; 8] = [
    Kind::Pod,
    Kind::PodDisruptionBudget,
    Kind::PersistentVolumeClaim,
    Kind::PersistentVolume,
    Kind::Deployment,
    Kind::StatefulSet,
    Kind::Replica,
    Kind::Volume,
];

/// Watches over the lists that are read together.
pub(super) struct MemoryGuard {
    /// In bytes.
    limit: Option<usize>,
    /// How many pods and workloads the evaluation will have.
    pods: Cell<usize>,
    workloads: Cell<usize>,
}

impl MemoryGuard {
    /// `held` are the pods of earlier lists.
    pub fn new(limit: Option<usize>, held: &[PodInfo]) -> Self {
        Self { limit, pods: held.len().into(), workloads: held.chunk_by(|a, b| a.owner == b.owner).count().into() }
    }

    /// Notes that a list has brought the pods of this many workloads so far.
    pub fn expect_workloads(&self, count: usize) {
        self.workloads.update(|known| known.max(count));
    }

    /// Whether a list of this length may go on.
    pub fn check(&self, kind: Kind, length: usize) -> Result<(), Error> {
        let Some(limit) = self.limit.filter(|_| NUMEROUS.contains(&kind)) else { return Ok(()) };
        let pods = self.pods.get().max(if kind == Kind::Pod { length } else { 0 });
        self.pods.set(pods);
        if resident().is_none_or(|resident| needed(resident, pods, self.workloads.get()) <= limit) {
            return Ok(());
        }
        // Without the pods there is no rehearsal to keep room for.
        if kind == Kind::Pod {
            self.pods.set(0);
            self.workloads.set(0);
        }
        Err(Error::OverMemoryLimit { plural: kind.plural(), limit: limit / MIB, advised: advised(pods, limit) })
    }
}

fn needed(resident: usize, pods: usize, workloads: usize) -> usize {
    pods.saturating_mul(FOR_EACH_POD).saturating_add(workloads * FOR_EACH_WORKLOAD + resident + HEADROOM)
}

/// The limit to set, in MiB. It is rounded, so that a few pods more do not change the report.
fn advised(pods: usize, limit: usize) -> usize {
    let needed = pods.saturating_mul(TO_ADVISE).saturating_add(4 * HEADROOM);
    (needed.max(limit.saturating_add(limit / 2)) / MIB).next_multiple_of(128)
}

/// The resident size of this process in bytes, where the system is Linux.
fn resident() -> Option<usize> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?.split_whitespace().next()?;
    Some(kibibytes.parse::<usize>().ok()? << 10)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn room_is_kept_for_the_evaluation() {
        let fits = |resident, pods, workloads| needed(resident * MIB, pods, workloads) <= 256 * MIB;
        assert!(fits(200, 60_000, 6000));
        assert!(!fits(200, 60_000, 60_000) && !fits(200, 150_000, 0) && !fits(250, 0, 0));
    }

    #[test]
    fn the_advised_limit_follows_the_pods_and_is_always_higher() {
        assert_eq!([0, 60_000, 150_000].map(|pods| advised(pods, 64 * MIB)), [128, 384, 896]);
        assert_eq!(advised(0, 1024 * MIB), 1536);
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn only_a_numerous_kind_is_stopped_and_only_under_a_limit() {
        let is_stopped = |limit, kind| MemoryGuard::new(limit, &[]).check(kind, 1).is_err();
        assert!(is_stopped(Some(MIB), Kind::Pod) && is_stopped(Some(MIB), Kind::PersistentVolume));
        assert!(!is_stopped(Some(MIB), Kind::HelmChartConfig));
        assert!(!is_stopped(None, Kind::Pod) && !is_stopped(Some(usize::MAX), Kind::Pod));
    }
}
