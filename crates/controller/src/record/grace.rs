//! Keeps the ups and downs of a normal upgrade quiet.
//!
//! Each node has its own clock for each reason. With one clock for a finding, nodes that restart one after another
//! would add up to an outage that none of them had.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use planwatch_engine::{Finding, Reason, Severity, sort_by_cause};
use serde::{Deserialize, Serialize};

use super::finding::ReportedFinding;

/// How long a finding must be absent before it clears, unless the grace itself is shorter.
const LINGER: SignedDuration = SignedDuration::from_mins(1);
const MOST_STORED: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Clock {
    since: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    absent_since: Option<Timestamp>,
    raised: bool,
    /// It came from a failed Job, and so goes as soon as that is replaced.
    urgent: bool,
    /// Its node is another Plan's, from which the finding follows.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    indirect: bool,
}

impl Clock {
    fn has_run_out(&self, linger: SignedDuration, now: Timestamp) -> bool {
        self.absent_since.is_some_and(|since| now.duration_since(since) >= linger)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Vec<Stored>", into = "Vec<Stored>")]
pub struct Grace {
    clocks: BTreeMap<(Reason, String), Clock>,
    /// After a restart, the clocks that stand in for those beyond the stored ones.
    overflow: BTreeMap<Reason, Clock>,
}

/// A clock in the PlanReport. The node `*` stands for all that were left out.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Stored {
    reason: Reason,
    node: String,
    #[serde(flatten)]
    clock: Clock,
}

impl From<Grace> for Vec<Stored> {
    fn from(grace: Grace) -> Self {
        grace.stored()
    }
}

impl From<Vec<Stored>> for Grace {
    fn from(stored: Vec<Stored>) -> Self {
        let (rest, named): (Vec<_>, Vec<_>) = stored.into_iter().partition(|stored| stored.node == "*");
        Self {
            clocks: named.into_iter().map(|stored| ((stored.reason, stored.node), stored.clock)).collect(),
            overflow: rest.into_iter().map(|stored| (stored.reason, stored.clock)).collect(),
        }
    }
}

impl PartialEq for Grace {
    fn eq(&self, other: &Self) -> bool {
        self.stored() == other.stored()
    }
}

impl Grace {
    fn stored(&self) -> Vec<Stored> {
        let mut rest = self.overflow.clone();
        rest.extend(self.clocks.iter().skip(MOST_STORED).map(|((reason, _), clock)| (*reason, *clock)));
        let named =
            self.clocks.iter().take(MOST_STORED).map(|((reason, node), clock)| (*reason, node.as_str(), *clock));
        let all = named.chain(rest.into_iter().map(|(reason, clock)| (reason, "*", clock)));
        all.map(|(reason, node, clock)| Stored { reason, node: node.into(), clock }).collect()
    }

    /// The findings that have stood long enough, with those of `published` that have not been gone long enough.
    pub fn filter(
        &mut self,
        findings: &[Finding],
        published: &[ReportedFinding],
        grace: SignedDuration,
        now: Timestamp,
    ) -> Vec<ReportedFinding> {
        let mut absent = std::mem::take(&mut self.clocks);
        let overflow = std::mem::take(&mut self.overflow);
        let mut standing: Vec<ReportedFinding> = Vec::new();
        let (linger, mut replacing) = (LINGER.min(grace), false);
        for finding in findings {
            let Some(wait) = finding.grace(grace) else {
                standing.push(finding.clone().into());
                continue;
            };
            let indirect = !finding.root_nodes.is_empty();
            let whole = [String::new()];
            let places = [&finding.root_nodes[..], &finding.nodes].into_iter().find(|nodes| !nodes.is_empty());
            let mut ripe = Vec::new();
            for node in places.unwrap_or(&whole) {
                let key = (finding.reason, node.clone());
                let known =
                    absent.remove(&key).or_else(|| self.clocks.get(&key).or(overflow.get(&finding.reason)).copied());
                // Nothing ends a clock while the controller cannot evaluate.
                let known = known.filter(|clock| clock.raised || !clock.has_run_out(linger, now));
                // A start in the future, stored under a wrong clock, would hold the finding back until then.
                let (since, raised) = known.map_or((now, false), |clock| (clock.since.min(now), clock.raised));
                let raised = raised || now.duration_since(since) >= wait;
                self.clocks.insert(key, Clock { since, absent_since: None, raised, urgent: finding.urgent, indirect });
                ripe.extend(raised.then_some(node.as_str()));
            }
            replacing |= finding.urgent && ripe.is_empty();
            if ripe.is_empty() {
                continue;
            }
            standing.push(if finding.nodes.is_empty() || indirect {
                finding.clone().into()
            } else {
                Finding { nodes: Vec::new(), ..finding.clone() }.on(ripe).into()
            });
        }

        let mut lingering = Vec::new();
        for (key, mut clock) in absent {
            clock.absent_since = Some(clock.absent_since.map_or(now, |since| since.min(now)));
            if !clock.has_run_out(linger, now) && !clock.urgent {
                lingering.extend(clock.raised.then(|| (key.clone(), clock.indirect)));
                self.clocks.insert(key, clock);
            }
        }
        // Until a lost Job's fate is clear, its failure stands.
        if replacing {
            return published.to_vec();
        }
        for old in published.iter().filter(|old| old.own_severity() > Severity::Info) {
            let lingers = |((reason, node), indirect): &((Reason, String), bool)| {
                *reason == old.reason && (*indirect || node.is_empty() || old.nodes.contains(node))
            };
            let within = |new: &ReportedFinding| {
                new.reason == old.reason && new.nodes.iter().all(|node| old.nodes.contains(node))
            };
            if lingering.iter().any(lingers) {
                standing.retain(|new| !within(new));
                standing.push(old.clone());
            }
        }
        sort_by_cause(&mut standing, |finding| (finding.severity, finding.reason, &finding.nodes));
        standing
    }

    /// The reasons of the findings that have stood long enough, for a caller that publishes nothing.
    pub fn reasons(&mut self, findings: &[Finding], grace: SignedDuration, now: Timestamp) -> Vec<Reason> {
        self.filter(findings, &[], grace, now).iter().map(|finding| finding.reason).collect()
    }

    /// When the reason was first seen, of the places where it stands and has stood long enough.
    pub(super) fn since(&self, finding: &ReportedFinding) -> Option<Timestamp> {
        let is_own = |((reason, node), clock): &(&(Reason, String), &Clock)| {
            let here = clock.indirect || node.is_empty() || finding.nodes.contains(node);
            *reason == finding.reason && clock.raised && clock.absent_since.is_none() && here
        };
        self.clocks.iter().filter(is_own).map(|(_, clock)| clock.since).min()
    }

    /// Whether the passing of time alone can change what `filter` gives.
    pub fn is_ticking(&self) -> bool {
        self.clocks.values().any(|clock| !clock.raised || clock.absent_since.is_some())
    }
}
