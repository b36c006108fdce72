//! What an evaluation could not judge, and why. Silence about it would read as "fine".

use planwatch_cluster::Key;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::report::catalogue::Reason;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct NotChecked {
    pub check: String,
    pub why: String,
    /// The Plan that it concerns, as `NAMESPACE/NAME`. Without one it concerns them all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plan: Option<String>,
}

impl NotChecked {
    const FILES: &str = "Files";

    /// Something in the files that was left out.
    pub fn in_files(why: String, plan: Option<&Key>) -> Self {
        Self { check: Self::FILES.into(), why, plan: plan.map(Key::to_string) }
    }

    pub fn is_about_files(&self) -> bool {
        self.check == Self::FILES
    }
}

/// The gaps so wide that finding nothing wrong with a Plan proves nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Gaps {
    pub(crate) nodes: Option<NotChecked>,
    pub(crate) jobs: Option<NotChecked>,
}

impl Gaps {
    /// Why it cannot be said that every selected node takes the upgrade pod.
    pub fn of_scheduling(&self) -> Option<&NotChecked> {
        self.nodes.as_ref()
    }

    /// Why it cannot be said that the rollout is healthy.
    pub fn of_rollout(&self) -> Option<&NotChecked> {
        self.nodes.as_ref().or(self.jobs.as_ref())
    }

    /// Whether a finding with this reason may stand unseen.
    pub fn may_hide(&self, reason: Reason) -> bool {
        self.nodes.is_some() || (reason.needs_a_job() && self.jobs.is_some())
    }
}
