//! What is reported of one Job.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::Step;
use crate::report::catalogue::Reason;
use crate::report::count::is_zero;
use crate::report::fingerprint::Fingerprint;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct JobReport {
    pub name: String,
    #[serde(default)]
    pub uid: String,
    pub node: String,
    pub state: JobState,
    pub step: Option<Step>,
    pub cause: Option<Reason>,
    /// The cause in words.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub created: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub finished: Option<Timestamp>,
    /// How long a Job that has succeeded took, without its wait for another Plan.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seconds: Option<i64>,
    /// Identifies the cause, whatever its wording.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<Fingerprint>,
    /// The pods that its drain waits for, or waited for when the Job failed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub waits_for: Vec<AwaitedPod>,
    /// How many more there are.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub omitted_pods: usize,
    /// When Kubernetes fails a Job that is in its drain step.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub deadline: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum JobState {
    Running,
    /// Unfinished, with a known blocker.
    Stuck,
    Failed,
    Succeeded,
}

/// A pod that a running drain waits for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct AwaitedPod {
    /// As `NAMESPACE/NAME`.
    pub pod: String,
    pub why: String,
}
