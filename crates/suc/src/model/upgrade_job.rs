//! The Jobs that SUC creates, one for each node.

use planwatch_cluster::model::Job;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::label;
use crate::model::plan::Plan;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub enum Step {
    Admission,
    Scheduling,
    Prepare,
    Cordon,
    Drain,
    Upgrade,
}

impl Step {
    pub fn of_container(name: &str) -> Self {
        match name {
            "prepare" => Self::Prepare,
            "cordon" => Self::Cordon,
            "drain" => Self::Drain,
            _ => Self::Upgrade,
        }
    }

    pub fn container(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

pub trait UpgradeJob {
    /// The name of the node that it upgrades.
    fn node(&self) -> &str;
    /// Whether it belongs to the Plan's current rollout.
    fn is_current(&self, plan: &Plan) -> bool;
    /// The version that it installs, spelled as an image tag.
    fn version(&self) -> &str;
    /// Whether it installs another version than the Plan now has.
    fn is_stale(&self, plan: &Plan) -> bool;
    fn has_step(&self, name: &str) -> bool;
    fn cordons(&self) -> bool;
    fn is_paused(&self) -> bool;
}

impl UpgradeJob for Job {
    fn node(&self) -> &str {
        self.metadata.label(label::NODE).unwrap_or_default()
    }

    fn is_current(&self, plan: &Plan) -> bool {
        let same = match plan.hash() {
            Some(hash) => self.metadata.label(&plan.hash_label()).is_none_or(|own| own == hash),
            None => self.metadata.label(label::VERSION).is_none_or(|own| own == plan.version()),
        };
        same && !self.metadata.is_deleting()
    }

    fn version(&self) -> &str {
        self.metadata.label(label::VERSION).unwrap_or_default()
    }

    fn is_stale(&self, plan: &Plan) -> bool {
        let wanted = plan.version();
        !self.version().is_empty() && !wanted.is_empty() && self.version() != wanted
    }

    fn has_step(&self, name: &str) -> bool {
        self.spec.template.spec.all_containers().any(|container| container.name == name)
    }

    fn cordons(&self) -> bool {
        self.has_step("cordon") || self.has_step("drain")
    }

    fn is_paused(&self) -> bool {
        self.spec.parallelism == Some(0)
    }
}
