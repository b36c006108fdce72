//! One refused value, and the finding that tells of it.

use planwatch_suc::Selected;
use serde::Serialize;

use crate::causes::cause::{Aside, Cause, Receiver};
use crate::causes::problem::{Form, Problem};
use crate::report::catalogue::Severity;
use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;
use crate::rollout::base::Rollout;

impl Receiver {
    fn lets_jobs_start(self) -> bool {
        matches!(self, Self::JobController | Self::Kubelet | Self::Drain | Self::NodeApi)
    }
}

#[derive(Clone, Debug)]
pub(super) struct Fault {
    pub receiver: Receiver,
    pub field: String,
    pub problem: Problem,
    pub patch: Option<Fix>,
    /// The nodes that it stops, if not all that are left.
    pub nodes: Option<Vec<String>>,
}

impl Fault {
    pub fn new(receiver: Receiver, field: impl Into<String>, problem: Problem) -> Self {
        Self { receiver, field: field.into(), problem, patch: None, nodes: None }
    }

    pub fn malformed(receiver: Receiver, field: impl Into<String>, value: &str, wanted: Form) -> Self {
        Self::new(receiver, field, Problem::Malformed { value: value.into(), wanted })
    }

    /// Offers the value that was meant, if that is plain. The field must not lie in a list.
    pub fn meaning(self, value: Option<impl Serialize>) -> Self {
        let path = self.field.trim_start_matches("spec.");
        Self { patch: value.map(|value| Fix::set(Purpose::CorrectValue, path, value)), ..self }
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
        let fixes = self.patch.into_iter().chain([Fix::advice(self.problem.advice())]);
        let cause =
            Cause::InvalidValue { field: self.field.clone(), receiver: self.receiver, problem: Aside(self.problem) };
        let finding = Finding::new(cause).at(self.field).fix(fixes);
        match self.nodes {
            _ if !self.receiver.lets_jobs_start() => finding.halting(),
            None => finding.on(rollout.remaining().map(Selected::name)),
            Some(nodes) if nodes.is_empty() => finding.severity(Severity::Warning),
            Some(nodes) => finding.on(nodes.iter().map(String::as_str)),
        }
    }
}
