//! Jobs.

use jiff::Timestamp;

use crate::api_structs;
use crate::model::meta::{Condition, Meta, condition};
use crate::model::pod::PodTemplate;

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
        pub failed: Option<i64>,
        pub start_time: Option<Timestamp>,
        pub conditions: Vec<Condition>,
    }
}

impl Job {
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
