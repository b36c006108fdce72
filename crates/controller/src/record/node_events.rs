//! Events on Nodes.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use planwatch_engine::stored::{Grace, PendingEvent, ReportedFinding, Subject};
use planwatch_engine::{Finding, Kind, Reason, Severity};

use super::event::pending_event;
use super::grace::GracePeriod;

/// The findings that belong to no Plan. They have no report, so an Event's name is what keeps a restart from repeating it.
#[derive(Default)]
pub struct NodeEvents {
    pub grace: Grace,
    pub findings: Vec<ReportedFinding>,
    sent: BTreeSet<String>,
}

impl NodeEvents {
    /// Updates the findings, and returns the Events that are still to be sent.
    pub fn advance(
        &mut self,
        found: &[Finding],
        uid_of: impl Fn(&str) -> Option<String>,
        grace: SignedDuration,
        now: Timestamp,
    ) -> Vec<PendingEvent> {
        self.findings = self.grace.filter(found, &self.findings, grace, now);
        let announce = |reason: Reason, name: &String| {
            let finding = found.iter().find(|finding| finding.reason == reason && finding.names(name))?;
            let uid = uid_of(name)?;
            let note = format!("{} {}", finding.detail, reason.entry().hint);
            let subject = Subject { kind: Kind::Node, name: name.clone(), uid };
            let identity = finding.fingerprint().to_string();
            Some(pending_event(subject, &identity, finding.severity > Severity::Info, reason.name(), &note, now))
        };
        let standing = self.findings.iter().filter(|finding| finding.accepted.is_none());
        let mut events: Vec<PendingEvent> = standing
            .flat_map(|finding| finding.nodes.iter().filter_map(|name| announce(finding.reason, name)))
            .collect();
        self.sent.retain(|name| events.iter().any(|event| event.name == *name));
        events.retain(|event| !self.sent.contains(&event.name));
        events
    }

    pub fn mark_sent(&mut self, event: PendingEvent) {
        self.sent.insert(event.name);
    }
}
