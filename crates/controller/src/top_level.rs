//! Events on Nodes.

use std::collections::BTreeSet;

use jiff::Timestamp;
use planwatch_engine::{Key, Kind, Report, Severity};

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
        let mut notices = Vec::new();
        for finding in self.findings.iter().filter(|finding| finding.accepted.is_none()) {
            let detail = finding.message.split_once(": ").map_or(&*finding.message, |(_, detail)| detail);
            let (reason, note) = (finding.reason.name(), format!("{detail} {}", finding.reason.entry().hint));
            for name in &finding.nodes {
                let uid = cx.cache.lock().snapshot.nodes.get(&Key::new("", name)).map(|node| node.metadata.uid.clone());
                let subject = Subject { kind: Kind::Node, name: name.clone(), uid: uid.unwrap_or_default() };
                notices.push(Notice::new(subject, &note, finding.severity > Severity::Info, reason, &note, now));
            }
        }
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
