//! Holds back the short-lived findings of a normal upgrade.
//!
//! Each node has its own clock for each reason. With one clock for a finding, nodes that restart one after another
//! would add up to an outage that none of them had.

use jiff::{SignedDuration, Timestamp};
use planwatch_engine::stored::{Clock, Grace, ReportedFinding};
use planwatch_engine::{Finding, Reason, Severity, Trait, sort_by_cause};

use super::finding::reported;

/// How long a finding must be absent before it clears, unless the grace itself is shorter.
const LINGER: SignedDuration = SignedDuration::from_mins(1);

fn has_run_out(clock: &Clock, linger: SignedDuration, now: Timestamp) -> bool {
    clock.absent_since.is_some_and(|since| now.duration_since(since) >= linger)
}

/// Applies the grace period to findings.
pub trait GracePeriod {
    /// The findings that have lasted for their grace period, and those of `published` that went away only recently.
    fn filter(
        &mut self,
        findings: &[Finding],
        published: &[ReportedFinding],
        grace: SignedDuration,
        now: Timestamp,
    ) -> Vec<ReportedFinding>;

    /// When the finding's reason was first seen on any of its nodes.
    fn since(&self, finding: &ReportedFinding) -> Option<Timestamp>;

    /// Whether time alone can change what `filter` returns.
    fn is_ticking(&self) -> bool;
}

impl GracePeriod for Grace {
    fn filter(
        &mut self,
        findings: &[Finding],
        published: &[ReportedFinding],
        grace: SignedDuration,
        now: Timestamp,
    ) -> Vec<ReportedFinding> {
        let mut absent = std::mem::take(&mut self.clocks);
        let overflow = std::mem::take(&mut self.overflow);
        let mut current: Vec<ReportedFinding> = Vec::new();
        let (linger, mut replacing) = (LINGER.min(grace), false);
        for finding in findings {
            let Some(wait) = finding.grace(grace) else {
                current.push(reported(finding.clone()));
                continue;
            };
            let indirect = !finding.timed_on.is_empty();
            let whole = [String::new()];
            let places = [&finding.timed_on[..], &finding.nodes].into_iter().find(|nodes| !nodes.is_empty());
            let mut overdue = Vec::new();
            for node in places.unwrap_or(&whole) {
                let key = (finding.reason, node.clone());
                let known =
                    absent.remove(&key).or_else(|| self.clocks.get(&key).or(overflow.get(&finding.reason)).copied());
                // Nothing ends a clock while the controller cannot evaluate.
                let known = known.filter(|clock| clock.raised || !has_run_out(clock, linger, now));
                // A start in the future, stored under a wrong clock, would hold the finding back until then.
                let (since, raised) = known.map_or((now, false), |clock| (clock.since.min(now), clock.raised));
                let raised = raised || now.duration_since(since) >= wait;
                self.clocks.insert(key, Clock { since, absent_since: None, raised, urgent: finding.urgent, indirect });
                overdue.extend(raised.then_some(node.as_str()));
            }
            replacing |= finding.urgent && overdue.is_empty();
            if overdue.is_empty() {
                continue;
            }
            current.push(if finding.nodes.is_empty() || indirect {
                reported(finding.clone())
            } else {
                reported(Finding { nodes: Vec::new(), ..finding.clone() }.on(overdue))
            });
        }

        let mut lingering = Vec::new();
        for (key, mut clock) in absent {
            clock.absent_since = Some(clock.absent_since.map_or(now, |since| since.min(now)));
            if !has_run_out(&clock, linger, now) && !clock.urgent {
                lingering.extend(clock.raised.then(|| (key.clone(), clock.indirect)));
                self.clocks.insert(key, clock);
            }
        }
        // Keep the failure of a cleaned-up Job until it is clear whether SUC replaces the Job.
        if replacing {
            return published.to_vec();
        }
        for old in published.iter().filter(|old| old.own_severity() > Severity::Info) {
            let lingers = |((reason, node), indirect): &((Reason, String), bool)| {
                *reason == old.reason && (*indirect || node.is_empty() || old.nodes.contains(node))
            };
            let within = |new: &ReportedFinding| {
                let is_alike = !old.reason.has(Trait::Harm) || new.fingerprint == old.fingerprint;
                new.reason == old.reason && is_alike && new.nodes.iter().all(|node| old.nodes.contains(node))
            };
            if lingering.iter().any(lingers) {
                current.retain(|new| !within(new));
                current.push(old.clone());
            }
        }
        sort_by_cause(&mut current, |finding| (finding.severity, finding.reason, &finding.nodes));
        current
    }

    fn since(&self, finding: &ReportedFinding) -> Option<Timestamp> {
        let applies = |((reason, node), clock): &(&(Reason, String), &Clock)| {
            // A Job that fails within the grace makes its cause a finding at once, and leaves that node's clock behind.
            let is_running = clock.raised && clock.absent_since.is_none();
            *reason == finding.reason
                && (finding.nodes.contains(node) || (is_running && (clock.indirect || node.is_empty())))
        };
        self.clocks.iter().filter(applies).map(|(_, clock)| clock.since).min()
    }

    fn is_ticking(&self) -> bool {
        self.clocks.values().any(|clock| !clock.raised || clock.absent_since.is_some())
    }
}
