//! Gathers a run of small changes to the findings into one.

use jiff::{SignedDuration, Timestamp};
use planwatch_engine::stored::ReportedFinding;

/// When only the nodes of existing findings change, as when a pool is tainted node by node, the change is published
/// once it has been quiet for `QUIET`, or after `PATIENCE`.
const QUIET: SignedDuration = SignedDuration::from_secs(2);
const PATIENCE: SignedDuration = SignedDuration::from_secs(30);

/// A change to existing findings that is waiting to settle.
#[derive(Default)]
pub struct Debounce(Option<(Vec<ReportedFinding>, Timestamp, Timestamp)>);

impl Debounce {
    pub fn is_settled(&self) -> bool {
        self.0.is_none()
    }

    pub(super) fn settle(
        &mut self,
        published: &[ReportedFinding],
        latest: Vec<ReportedFinding>,
        now: Timestamp,
    ) -> Vec<ReportedFinding> {
        let outline = |findings: &[ReportedFinding]| {
            let mut kinds: Vec<_> = findings.iter().map(|found| (found.reason, found.severity)).collect();
            kinds.dedup();
            kinds
        };
        let waiting = self.0.take();
        if latest == published || outline(&latest) != outline(published) {
            return latest;
        }
        let (first, last) = match waiting {
            Some((before, first, last)) => (first, if before == latest { last } else { now }),
            None => (now, now),
        };
        if now.duration_since(last) >= QUIET || now.duration_since(first) >= PATIENCE {
            return latest;
        }
        self.0 = Some((latest, first, last));
        published.to_vec()
    }
}
