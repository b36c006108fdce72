//! One cause, on the nodes that it concerns.

use std::cmp::Reverse;

use jiff::SignedDuration;
use planwatch_cluster::text;
use serde::Serialize;

use crate::causes::cause::Cause;
use crate::report::catalogue::{Reason, Severity};
use crate::report::fingerprint::Fingerprint;
use crate::report::fix::Fix;

/// A line of a file.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Location {
    pub file: String,
    pub line: usize,
    #[serde(skip)]
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    pub reason: Reason,
    pub severity: Severity,
    pub nodes: Vec<String>,
    /// The nodes and the cause. It holds no time, progress count or Job name, so it changes only with the cause.
    pub message: String,
    /// Another component's own words, which may change while the cause does not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<String>,
    /// The last lines of the container that it is about. They may hold secrets, so they go to the terminal, JSON and
    /// the `PlanReport`, and nowhere else.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub log: Vec<String>,
    /// How many lines [`Self::hide_log`] has removed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hidden_log_lines: Option<usize>,
    pub fixes: Vec<Fix>,
    /// The severity that it had before `--ignore` made it info.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accepted: Option<Severity>,
    /// The dotted path of the Plan's field that it is about.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub field: String,
    /// Where that field stands, for a Plan from a file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    /// The finding of another Plan from which this one follows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caused_by: Option<CausedBy>,
    #[serde(skip)]
    pub cause: Cause,
    /// The message without the nodes.
    #[serde(skip)]
    pub detail: String,
    /// It needs no grace: the Plan's spec is wrong for lasting labels and taints, or a Job has failed.
    #[serde(skip)]
    pub urgent: bool,
    /// How long even an urgent finding must stand, where its state also occurs for a moment in a healthy rollout.
    #[serde(skip)]
    pub settling: SignedDuration,
    /// What its grace runs on, if not on its nodes: pods, or the nodes of the other Plan's finding from which it follows.
    #[serde(skip)]
    pub timed_on: Vec<String>,
    /// SUC starts no Job at all while it stands.
    #[serde(skip)]
    pub halts: bool,
    /// As an error it stops the Jobs of its nodes. Otherwise they succeed, and the harm is in what they do.
    #[serde(skip)]
    pub stalls: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CausedBy {
    /// As `NAMESPACE/NAME`.
    pub plan: String,
    pub reason: Reason,
    pub fingerprint: Fingerprint,
}

impl Finding {
    /// Identifies the cause, whatever its wording and its nodes.
    pub fn fingerprint(&self) -> Fingerprint {
        self.cause.fingerprint()
    }

    /// A finding with the catalogue's severity and urgency.
    pub fn new(cause: Cause) -> Self {
        let (reason, detail) = (cause.reason(), cause.to_string());
        let entry = reason.entry();
        Self {
            reason,
            severity: entry.severity,
            nodes: Vec::new(),
            message: detail.clone(),
            evidence: None,
            log: Vec::new(),
            hidden_log_lines: None,
            fixes: Vec::new(),
            accepted: None,
            field: entry.field.into(),
            location: None,
            caused_by: None,
            cause,
            detail,
            urgent: entry.urgent,
            settling: SignedDuration::ZERO,
            timed_on: Vec::new(),
            halts: false,
            stalls: true,
        }
    }

    /// Adds nodes to those that it names.
    #[must_use]
    pub fn on<'a>(mut self, nodes: impl IntoIterator<Item = &'a str>) -> Self {
        self.nodes.extend(nodes.into_iter().map(String::from));
        self.nodes.sort_unstable();
        self.nodes.dedup();
        self.message = self.cause.on(&self.nodes);
        self
    }

    pub(crate) fn severity(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }

    pub(crate) fn at(self, field: impl Into<String>) -> Self {
        Self { field: field.into(), ..self }
    }

    pub(crate) fn halting(self) -> Self {
        Self { halts: true, ..self }
    }

    pub(crate) fn quoting(self, evidence: &str) -> Self {
        Self { evidence: (!evidence.is_empty()).then(|| text::clip(evidence, 600)), ..self }
    }

    pub(crate) fn fix(mut self, fixes: impl IntoIterator<Item = Fix>) -> Self {
        self.fixes.extend(fixes);
        self
    }

    /// How long it must stand before it is reported, where a passing fault gets `usual`. `None` if it follows from the
    /// Plan's spec and lasting labels and taints alone: such a finding comes and goes at once.
    pub fn grace(&self, usual: SignedDuration) -> Option<SignedDuration> {
        let lasting = self.own_severity() == Severity::Info || (self.urgent && self.reason.entry().urgent);
        (!lasting).then(|| if self.urgent { self.settling.min(usual) } else { usual })
    }

    /// Removes the log's lines, for output that others may read.
    pub fn hide_log(&mut self) {
        if !self.log.is_empty() {
            self.hidden_log_lines = Some(std::mem::take(&mut self.log).len());
        }
    }

    pub fn names(&self, node: &str) -> bool {
        self.nodes.binary_search_by(|named| named.as_str().cmp(node)).is_ok()
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// The severity that it has without `--ignore`.
    pub fn own_severity(&self) -> Severity {
        self.accepted.unwrap_or(self.severity)
    }

    /// Whether it stops the nodes that it names, accepted or not.
    pub fn blocks(&self) -> bool {
        self.own_severity() == Severity::Error
    }
}

/// Puts the root cause first. `outline` gives a finding's severity, reason and nodes.
pub fn sort_by_cause<T>(findings: &mut [T], outline: impl Fn(&T) -> (Severity, Reason, &[String])) {
    findings.sort_by(|a, b| {
        let [a, b] = [a, b].map(&outline).map(|(severity, reason, nodes)| (Reverse(severity), reason, nodes));
        a.cmp(&b)
    });
}
