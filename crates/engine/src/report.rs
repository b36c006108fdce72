//! The result of an evaluation. Its JSON form is `check -o json`.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Forecast, JobReport, Key, Reason, Severity, text};

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub plans: Vec<PlanVerdict>,
    /// Those that belong to no one Plan.
    pub findings: Vec<Finding>,
    pub not_checked: Vec<NotChecked>,
    /// What the files do to the cluster that they were laid over, if they were.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<Vec<crate::Change>>,
}

/// A line of a file.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Location {
    pub file: String,
    pub line: usize,
    #[serde(skip)]
    pub text: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PlanVerdict {
    pub namespace: String,
    pub name: String,
    pub counts: Counts,
    /// The selected nodes, without the `disabled` ones.
    pub nodes: Vec<NodeVerdict>,
    /// Root cause first.
    pub findings: Vec<Finding>,
    pub jobs: Vec<JobReport>,
    pub forecast: Option<Forecast>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Counts {
    pub selected: usize,
    pub upgraded: usize,
    pub applying: usize,
    pub blocked: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NodeVerdict {
    pub name: String,
    /// Whether the API server would admit the pod and the scheduler bind it. `None` is "could not tell".
    pub schedulable: Option<bool>,
    pub progress: Progress,
    pub blocked_by: Vec<Reason>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Progress {
    Pending,
    Applying,
    Upgraded,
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
    /// The message without the nodes. With the reason, it tells one pool's finding from another's.
    #[serde(skip)]
    pub detail: String,
    /// It needs no grace: the Plan's spec is wrong for lasting labels and taints, or a Job has failed.
    #[serde(skip)]
    pub urgent: bool,
    /// The nodes of the other Plan's finding from which it follows, if it does. Its grace runs on those.
    #[serde(skip)]
    pub root_nodes: Vec<String>,
    /// SUC starts no Job at all while it stands.
    #[serde(skip)]
    pub halts: bool,
}

/// A JSON merge patch for the Plan, or a command, or both when the command applies the patch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Fix {
    pub description: String,
    /// The lines to write into the Plan's file, as YAML.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lines: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// What else to know before applying it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caution: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct NotChecked {
    pub check: String,
    pub why: String,
    /// The Plan that it concerns, as `NAMESPACE/NAME`. Without one it concerns them all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plan: Option<String>,
}

impl std::fmt::Display for NotChecked {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let scope = self.plan.as_ref().map(|plan| format!(" of {plan}")).unwrap_or_default();
        write!(f, "{}{scope}: {}", self.check, self.why)
    }
}

impl Report {
    pub fn all_findings(&self) -> impl Iterator<Item = &Finding> {
        self.plans.iter().flat_map(|plan| &plan.findings).chain(&self.findings)
    }
}

impl PlanVerdict {
    pub fn key(&self) -> Key {
        Key::new(&self.namespace, &self.name)
    }
}

impl Finding {
    /// A finding with the catalogue's severity and urgency.
    pub fn new(reason: Reason, detail: impl Into<String>) -> Self {
        let (entry, detail) = (reason.entry(), detail.into());
        Self {
            reason,
            severity: entry.severity,
            nodes: Vec::new(),
            message: detail.clone(),
            evidence: None,
            fixes: Vec::new(),
            accepted: None,
            field: entry.field.into(),
            location: None,
            detail,
            urgent: entry.urgent,
            root_nodes: Vec::new(),
            halts: false,
        }
    }

    /// Adds nodes to those that it names.
    #[must_use]
    pub fn on<'a>(mut self, nodes: impl IntoIterator<Item = &'a str>) -> Self {
        self.nodes.extend(nodes.into_iter().map(String::from));
        self.nodes.sort_unstable();
        self.nodes.dedup();
        if !self.nodes.is_empty() {
            self.message = format!("{}: {}", text::some(&self.nodes, 3), self.detail);
        }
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

impl Fix {
    pub(crate) fn command(description: &str, command: String) -> Self {
        Self { description: description.into(), command: Some(command), ..Self::default() }
    }

    /// A patch of the Plan's spec.
    pub(crate) fn spec(description: &str, lines: impl IntoIterator<Item = String>, spec: Value) -> Self {
        let patch = Value::Object([("spec".to_owned(), spec)].into_iter().collect());
        Self {
            description: description.into(),
            lines: lines.into_iter().collect(),
            patch: Some(patch),
            ..Self::default()
        }
    }

    /// A patch that sets one field, given by its dotted path under `spec`.
    pub(crate) fn set(purpose: &str, path: &str, value: impl Serialize) -> Self {
        let value = serde_json::to_value(value).unwrap_or_default();
        let line = format!("{}: {}", path.rsplit('.').next().unwrap_or(path), text::flow(&value));
        let spec = path.rsplit('.').fold(value, |inner, key| serde_json::json!({ key: inner }));
        Self::spec(&format!("{purpose}, set spec.{path}"), [line], spec)
    }
}
