//! Where a rollout stops, and when it starts and ends.

use jiff::{SignedDuration, Timestamp, ZonedDateTime};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What will become of the nodes that are not upgraded yet. A field is `None` when it depends on an unknown order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Forecast {
    pub will_upgrade: Option<usize>,
    pub stalls_on: Option<Vec<String>>,
    pub never_reached: Option<usize>,
    /// With `worst`, the bounds, when the UIDs or the hash that fix SUC's order are missing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub best: Option<Outcome>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worst: Option<Outcome>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    pub will_upgrade: usize,
    pub never_reached: usize,
}

/// The durations are those of the Plan's own nodes that are left. `None` is "could not tell".
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Timing {
    /// Also `None` if no node is left, or no Job will start.
    pub starts: Option<Timestamp>,
    /// What `postCompleteDelay` alone adds up to.
    pub at_least_seconds: Option<i64>,
    /// Going by the last rollout that the PlanReport has timed, with its retries and handovers.
    pub expected_seconds: Option<i64>,
    /// The same if every node takes the median time. It is given only if that is under half as long.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub typical_seconds: Option<i64>,
    /// Its `postCompleteDelay`.
    #[serde(skip)]
    pub delay: SignedDuration,
    #[serde(skip)]
    pub start: Start,
    /// The Plan that it waits for in `prepare`, while that has nodes left.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Start {
    #[default]
    Unknown,
    Begun,
    AtOnce,
    /// In the window's own zone, and how far off that is.
    Window(ZonedDateTime, SignedDuration),
}
