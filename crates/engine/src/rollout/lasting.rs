//! How long a state has lasted, where that decides whether it is a fault.

use jiff::{SignedDuration, Timestamp};
use planwatch_cluster::{Clock, Known, Unknown};
use planwatch_suc::GRACE;

use crate::causes::cause::Cause;
use crate::report::catalogue::Reason;
use crate::rollout::base::Rollout;
use crate::stored::ReportedFinding;
use crate::wording::not_checked;

/// Every healthy handover is in an owing state for less than this, and needs no clock of the controller's.
const MOMENT: SignedDuration = SignedDuration::from_secs(2);

impl Rollout<'_> {
    /// Whether a state that began at `since` has lasted for the grace, or is left to the caller to time.
    pub fn has_lasted(&self, reason: Reason, node: Option<&str>, since: Option<Timestamp>) -> Known<bool> {
        let is_it = |found: &ReportedFinding| node.is_none_or(|node| found.nodes.iter().any(|own| own == node));
        self.lasts(reason, since, is_it)
    }

    /// The same for a cause that is not about a node.
    pub fn cause_has_lasted(&self, cause: &Cause, since: Timestamp) -> Known<bool> {
        self.lasts(cause.reason(), Some(since), |found| found.fingerprint == Some(cause.fingerprint()))
    }

    /// A finding that the controller has published has stood for its grace.
    fn lasts(&self, reason: Reason, since: Option<Timestamp>, is_it: impl Fn(&ReportedFinding) -> bool) -> Known<bool> {
        let is_reported = || {
            let mut findings = self.facts.report_of(self.plan).into_iter().flat_map(|report| &report.status.findings);
            findings.any(|found| found.reason == reason && is_it(found))
        };
        let unknown = |why: &str| Unknown::new(reason.name(), why);
        match self.facts.clock {
            // A time ahead of this clock says nothing.
            Clock::Caller => Ok(since.is_none_or(|since| since > self.facts.now || self.facts.is_older(since, MOMENT))),
            Clock::Nobody => Err(unknown(not_checked::NO_AGE)),
            Clock::Objects if is_reported() => Ok(true),
            Clock::Objects => Ok(self.facts.is_older(since.ok_or_else(|| unknown(not_checked::NO_START))?, GRACE)),
        }
    }
}
