//! Stops a list before it, or the evaluation after it, takes the process past its memory limit.

use std::sync::atomic::{AtomicUsize, Ordering};

use planwatch_engine::Kind;

use crate::api::Error;

const MIB: usize = 1 << 20;
/// Kept free for the next pages, and for the watches.
const HEADROOM: usize = 16 * MIB;
/// Kept free for each pod: what an evaluation takes beside the objects, with the trials of its fixes.
const TO_EVALUATE: usize = 600;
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
    /// How many pods the evaluation will have.
    pods: AtomicUsize,
}

impl MemoryGuard {
    pub fn new(limit: Option<usize>, pods: usize) -> Self {
        Self { limit, pods: pods.into() }
    }

    /// Whether a list of this length may go on.
    pub fn check(&self, kind: Kind, length: usize) -> Result<(), Error> {
        let Some(limit) = self.limit.filter(|_| NUMEROUS.contains(&kind)) else { return Ok(()) };
        let listed = if kind == Kind::Pod { length } else { 0 };
        let pods = self.pods.fetch_max(listed, Ordering::Relaxed).max(listed);
        if resident().is_none_or(|resident| fits(resident, pods, limit)) {
            return Ok(());
        }
        // Without the pods there is no rehearsal to keep room for.
        if kind == Kind::Pod {
            self.pods.store(0, Ordering::Relaxed);
        }
        Err(Error::OverMemoryLimit { plural: kind.plural(), limit: limit / MIB, advised: advised(pods, limit) })
    }
}

fn fits(resident: usize, pods: usize, limit: usize) -> bool {
    pods.saturating_mul(TO_EVALUATE).saturating_add(resident + HEADROOM) <= limit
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
        assert!(fits(200 * MIB, 1000, 256 * MIB));
        assert!(!fits(200 * MIB, 150_000, 256 * MIB));
        assert!(!fits(250 * MIB, 0, 256 * MIB));
    }

    #[test]
    fn the_advised_limit_follows_the_pods_and_is_always_higher() {
        assert_eq!([0, 60_000, 150_000].map(|pods| advised(pods, 64 * MIB)), [128, 384, 896]);
        assert_eq!(advised(0, 1024 * MIB), 1536);
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn only_a_numerous_kind_is_stopped_and_only_under_a_limit() {
        let is_stopped = |limit, kind| MemoryGuard::new(limit, 0).check(kind, 1).is_err();
        assert!(is_stopped(Some(MIB), Kind::Pod) && is_stopped(Some(MIB), Kind::PersistentVolume));
        assert!(!is_stopped(Some(MIB), Kind::HelmChartConfig));
        assert!(!is_stopped(None, Kind::Pod) && !is_stopped(Some(usize::MAX), Kind::Pod));
    }
}
