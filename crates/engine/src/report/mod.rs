//! The result of an evaluation. Its JSON form is `check -o json`.

pub(crate) mod catalogue;
pub(crate) mod changes;
pub(crate) mod finding;
pub(crate) mod fix;
pub(crate) mod not_checked;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Finding, Forecast, Gaps, JobReport, Key, NotChecked, Reason};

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
    #[serde(skip)]
    pub gaps: Gaps,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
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
