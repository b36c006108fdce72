//! The deletion of a Plan. Its PlanReport is kept.

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How long a PlanReport is kept after its Plan is deleted.
const RETENTION: SignedDuration = SignedDuration::from_hours(30 * 24);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Deletion {
    /// The UID of the Plan that was deleted.
    #[serde(default)]
    pub uid: String,
    /// When the controller found the Plan gone, or when the next one was created if that was earlier.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub deleted: Timestamp,
    /// When a Plan of the same name was created. Absent while there is none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub recreated: Option<Timestamp>,
    /// The nodes whose Jobs had got as far as the cordon and had not succeeded. Nothing uncordons them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub nodes_in_progress: Vec<String>,
}

impl Deletion {
    /// When the PlanReport is deleted, unless the Plan has returned.
    pub fn kept_until(&self) -> Option<Timestamp> {
        self.deleted.checked_add(RETENTION).ok().filter(|_| self.recreated.is_none())
    }
}
