//! Events on Nodes.

use std::collections::BTreeSet;

use jiff::Timestamp;
use planwatch_engine::{Key, Kind, Reason, Report, Severity};

use crate::events::{Notice, Subject};
use crate::grace::Grace;
use crate::publish::{Backoff, Context};
use crate::record::Standing;

/// The findings that belong to no Plan. They have no report, so an Event's name is what keeps a restart from repeating it.
#[derive(Default)]
pub struct TopLevel {
    pub grace: Grace,
    pub findings: Vec<Standing>,
    sent: BTreeSet<String>,
    backoff: Backoff,
}

impl TopLevel {
    pub async fn publish(&mut self, cx: &Context<'_>, report: &Report) {
        let now = Timestamp::now();
        self.findings = self.grace.filter(&report.findings, &self.findings, cx.settings.grace, now);
        let notice = |reason: Reason, name: &String| {
            let finding = report.findings.iter().find(|finding| finding.reason == reason && finding.names(name))?;
            let uid = cx.cache.lock().snapshot.nodes.get(&Key::new("", name))?.metadata.uid.clone();
            let note = format!("{} {}", finding.detail, reason.entry().hint);
            let subject = Subject { kind: Kind::Node, name: name.clone(), uid };
            Some(Notice::new(subject, &note, finding.severity > Severity::Info, reason.name(), &note, now))
        };
        let standing = self.findings.iter().filter(|finding| finding.accepted.is_none());
        let notices: Vec<Notice> =
            standing.flat_map(|finding| finding.nodes.iter().filter_map(|name| notice(finding.reason, name))).collect();
        self.sent.retain(|name| notices.iter().any(|notice| notice.name == *name));
        for notice in notices {
            if self.sent.contains(&notice.name) || !self.backoff.is_over() {
                continue;
            }
            if let Some(new) = self.backoff.note(notice.send(cx.cluster, None).await, "event", &notice.name, cx.metrics)
            {
                if new {
                    cx.metrics.wrote("event");
                }
                self.sent.insert(notice.name);
            }
        }
    }
}
