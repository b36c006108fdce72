//! How long each finding has lasted on each node.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Reason;

const MOST_STORED: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Clock {
    pub since: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub absent_since: Option<Timestamp>,
    /// The grace period has passed.
    pub raised: bool,
    /// The finding came from a failed Job, so it clears as soon as that Job is replaced.
    pub urgent: bool,
    /// The node belongs to another Plan, whose finding causes this one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub indirect: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Vec<Stored>", into = "Vec<Stored>")]
pub struct Grace {
    pub clocks: BTreeMap<(Reason, String), Clock>,
    /// After a restart, one clock for each reason replaces those that did not fit in the PlanReport.
    pub overflow: BTreeMap<Reason, Clock>,
}

/// A clock in the PlanReport. The node `*` stands for all that were left out.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Stored {
    reason: Reason,
    node: String,
    #[serde(flatten)]
    clock: Clock,
}

impl From<Grace> for Vec<Stored> {
    fn from(grace: Grace) -> Self {
        grace.stored()
    }
}

impl From<Vec<Stored>> for Grace {
    fn from(stored: Vec<Stored>) -> Self {
        let (rest, named): (Vec<_>, Vec<_>) = stored.into_iter().partition(|stored| stored.node == "*");
        Self {
            clocks: named.into_iter().map(|stored| ((stored.reason, stored.node), stored.clock)).collect(),
            overflow: rest.into_iter().map(|stored| (stored.reason, stored.clock)).collect(),
        }
    }
}

impl PartialEq for Grace {
    fn eq(&self, other: &Self) -> bool {
        self.stored() == other.stored()
    }
}

impl Grace {
    fn stored(&self) -> Vec<Stored> {
        let mut rest = self.overflow.clone();
        rest.extend(self.clocks.iter().skip(MOST_STORED).map(|((reason, _), clock)| (*reason, *clock)));
        let named =
            self.clocks.iter().take(MOST_STORED).map(|((reason, node), clock)| (*reason, node.as_str(), *clock));
        let all = named.chain(rest.into_iter().map(|(reason, clock)| (reason, "*", clock)));
        all.map(|(reason, node, clock)| Stored { reason, node: node.into(), clock }).collect()
    }
}
