//! The Jobs that SUC makes, one for each node.

use super::{Condition, Meta, Plan, PodTemplate, api_structs, condition, label};

api_structs! {
    pub struct Job {
        pub metadata: Meta,
        pub spec: JobSpec,
        pub status: JobStatus,
    }

    pub struct JobSpec {
        pub parallelism: Option<i64>,
        pub active_deadline_seconds: Option<i64>,
        pub ttl_seconds_after_finished: Option<i64>,
        pub template: PodTemplate,
    }

    pub struct JobStatus {
        pub active: Option<i64>,
        pub conditions: Vec<Condition>,
    }
}

impl Job {
    /// The name of the node that it upgrades.
    pub fn node(&self) -> &str {
        self.metadata.label(label::NODE).unwrap_or_default()
    }

    /// Whether it belongs to the Plan's current rollout.
    pub fn is_current(&self, plan: &Plan) -> bool {
        let same = match plan.hash() {
            Some(hash) => self.metadata.label(&plan.hash_label()).is_none_or(|own| own == hash),
            None => self.metadata.label(label::VERSION).is_none_or(|own| own == plan.version()),
        };
        same && !self.metadata.is_deleting()
    }

    /// The version that it installs, spelled as an image tag.
    pub fn version(&self) -> &str {
        self.metadata.label(label::VERSION).unwrap_or_default()
    }

    /// Whether it installs another version than the Plan now has.
    pub fn is_stale(&self, plan: &Plan) -> bool {
        let wanted = plan.version();
        !self.version().is_empty() && !wanted.is_empty() && self.version() != wanted
    }

    pub fn has_step(&self, name: &str) -> bool {
        self.spec.template.spec.all_containers().any(|container| container.name == name)
    }

    pub fn cordons(&self) -> bool {
        self.has_step("cordon") || self.has_step("drain")
    }

    pub fn is_paused(&self) -> bool {
        self.spec.parallelism == Some(0)
    }

    fn holds(&self, kind: &str) -> Option<&Condition> {
        condition(&self.status.conditions, kind).filter(|condition| condition.is_true())
    }

    /// Why it failed. `FailureTarget` counts, because a Job whose pod is on a dead node never gets further.
    pub fn failure(&self) -> Option<&Condition> {
        self.holds("FailureTarget").or_else(|| self.holds("Failed"))
    }

    pub fn succeeded(&self) -> bool {
        self.holds("Complete").or_else(|| self.holds("SuccessCriteriaMet")).is_some()
    }

    /// The condition from which its TTL runs.
    pub fn finish(&self) -> Option<&Condition> {
        self.holds("Complete").or_else(|| self.holds("Failed"))
    }
}
