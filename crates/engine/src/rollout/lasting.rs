//! How long a state has lasted, where that decides whether it is a fault.

use jiff::{SignedDuration, Timestamp};
use planwatch_cluster::{Clock, Known, Unknown};
use planwatch_suc::GRACE;

use crate::report::catalogue::Reason;
use crate::rollout::base::Rollout;

/// Every healthy handover is in an owing state for less than this, and needs no clock of the controller's.
const MOMENT: SignedDuration = SignedDuration::from_secs(2);

impl Rollout<'_> {
    /// Whether a state that began at `since` has lasted for the grace, or is left to the caller to time.
    pub fn has_lasted(&self, reason: Reason, node: Option<&str>, since: Option<Timestamp>) -> Known<bool> {
        let unknown = |why: &str| Unknown::new(reason.name(), why);
        match self.facts.clock {
            // A time ahead of this clock says nothing.
            Clock::Caller => Ok(since.is_none_or(|since| since > self.facts.now || self.facts.is_older(since, MOMENT))),
            Clock::Nobody => Err(unknown("plain files have no age: check the cluster, or a snapshot")),
            Clock::Objects if self.is_reported(reason, node) => Ok(true),
            Clock::Objects => {
                Ok(self.facts.is_older(since.ok_or_else(|| unknown("the objects do not say since when"))?, GRACE))
            }
        }
    }

    /// Whether the controller has seen the finding stand for its grace.
    fn is_reported(&self, reason: Reason, node: Option<&str>) -> bool {
        let mut findings = self.facts.report_of(self.plan).into_iter().flat_map(|report| &report.status.findings);
        findings
            .any(|found| found.reason == reason && node.is_none_or(|node| found.nodes.iter().any(|own| own == node)))
    }
}
