//! One refused value, and the finding that tells of it.

use serde::Serialize;

use crate::rollout::{Rollout, Selected};
use crate::{Finding, Fix, Reason, Severity, text};

/// Who refuses a value, which decides what becomes of the rollout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Receiver {
    ApiServer,
    Decoder,
    Suc,
    /// SUC takes the Plan, and waits for a window that does not come.
    Window,
    JobApi,
    JobController,
    Kubelet,
    Drain,
    NodeApi,
}

impl Receiver {
    pub(super) fn outcome(self) -> &'static str {
        match self {
            Self::ApiServer => "The API server refuses the Plan.",
            Self::Decoder => "SUC cannot decode the Plan, and so stops serving every Plan of its namespace.",
            Self::Suc => "SUC refuses it, and makes no Job.",
            Self::Window => "SUC keeps waiting for the window, and makes no Job.",
            Self::JobApi => "The Job API refuses SUC's Job, so none is made, and only SUC's log says so.",
            Self::JobController => "The Job controller fails the Job as soon as it starts.",
            Self::Kubelet => "The kubelet cannot start the step, so the Job never succeeds.",
            Self::Drain => "kubectl drain fails, so the Job never succeeds.",
            Self::NodeApi => "The Node API refuses the label, so an upgraded node is never marked done.",
        }
    }

    fn lets_jobs_start(self) -> bool {
        matches!(self, Self::JobController | Self::Kubelet | Self::Drain | Self::NodeApi)
    }
}

#[derive(Clone, Debug)]
pub(super) struct Fault {
    pub receiver: Receiver,
    pub field: String,
    /// A sentence without its subject, which is the field.
    pub problem: String,
    /// What to write, in words.
    pub advice: String,
    pub patch: Option<Fix>,
    /// The nodes that it stops, if not all that are left.
    pub nodes: Option<Vec<String>>,
}

impl Fault {
    pub fn new(
        receiver: Receiver,
        field: impl Into<String>,
        problem: impl Into<String>,
        advice: impl Into<String>,
    ) -> Self {
        Self { receiver, field: field.into(), problem: problem.into(), advice: advice.into(), patch: None, nodes: None }
    }

    /// A value that is not of the form that `wanted` describes.
    pub fn malformed(receiver: Receiver, field: impl Into<String>, value: &str, wanted: &str) -> Self {
        let problem =
            if value.is_empty() { "is empty or missing".into() } else { format!("cannot be {}", quoted(value)) };
        Self::new(receiver, field, problem, format!("Write {wanted}"))
    }

    /// Offers the value that was meant, if that is plain. The field must not lie in a list.
    pub fn meaning(self, value: Option<impl Serialize>) -> Self {
        let path = self.field.trim_start_matches("spec.");
        Self { patch: value.map(|value| Fix::set("To correct it", path, value)), ..self }
    }

    pub fn patched(self, patch: Option<Fix>) -> Self {
        Self { patch, ..self }
    }

    /// Whether one's field is the other's, or lies in it.
    pub fn overlaps(&self, other: &Self) -> bool {
        let [own, other] = [self, other].map(|fault| format!("{}.", fault.field));
        own.starts_with(&other) || other.starts_with(&own)
    }

    pub fn finding(self, rollout: &Rollout) -> Finding {
        let detail = format!("{} {}. {}", self.field, self.problem, self.receiver.outcome());
        let fixes = self.patch.into_iter().chain([Fix::advice(self.advice)]);
        let finding = Finding::new(Reason::InvalidPlan, detail).at(self.field).fix(fixes);
        match self.nodes {
            _ if !self.receiver.lets_jobs_start() => finding.halting(),
            None => finding.on(rollout.remaining().map(Selected::name)),
            Some(nodes) if nodes.is_empty() => finding.severity(Severity::Warning),
            Some(nodes) => finding.on(nodes.iter().map(String::as_str)),
        }
    }
}

pub(super) fn quoted(value: &str) -> String {
    format!("`{}`", text::clip(value, 80))
}
