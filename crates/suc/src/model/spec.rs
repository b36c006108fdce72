//! The spec of a Plan.

use std::collections::BTreeSet;

use planwatch_cluster::api_structs;
use planwatch_cluster::model::{Labels, Scalar, Selector, Toleration};
use serde_json::Value;

api_structs! {
    /// Stands for the parts of a Plan that may hold credentials, so that an edit to them still shows.
    pub struct PlanDigests {
        /// Of the commands, arguments and env values.
        pub containers: String,
        /// One for each annotation that SUC copies to its pods.
        pub pod_metadata: BTreeSet<String>,
        /// One for the key of each label and annotation that SUC copies, and that an apply without it would remove.
        pub applied_keys: BTreeSet<String>,
        /// One for the key of each label and annotation that SUC copies.
        #[serde(skip)]
        pub keys: BTreeSet<String>,
        /// Of what the digest annotation adds to SUC's hash. Empty if that is nothing.
        pub hashed_fields: String,
        /// SUC's hash for `spec.version`, where it can be computed from the Plan alone.
        #[serde(skip)]
        pub hash: Option<String>,
    }

    pub struct PlanSpec {
        pub concurrency: i64,
        pub node_selector: Option<Selector>,
        pub tolerations: Vec<Toleration>,
        pub version: String,
        /// Without its credentials.
        pub channel: String,
        pub service_account_name: String,
        pub priority_class_name: String,
        pub job_active_deadline_secs: Option<i64>,
        pub exclusive: bool,
        pub cordon: bool,
        pub drain: Option<Drain>,
        pub prepare: Option<PlanContainer>,
        pub upgrade: PlanContainer,
        pub secrets: Vec<PlanSecret>,
        /// A Go duration, as it was written.
        pub post_complete_delay: OptionalText,
        #[serde(skip_serializing_if = "Labels::is_empty")]
        pub post_complete_labels: Labels,
        pub window: Value,
        pub image_pull_secrets: Value,
    }

    pub struct Drain {
        pub timeout: Option<Scalar>,
        pub grace_period: Option<i64>,
        pub force: bool,
        pub disable_eviction: bool,
        pub ignore_daemon_sets: Option<bool>,
        pub delete_local_data: Option<bool>,
        pub delete_emptydir_data: Option<bool>,
        pub skip_wait_for_delete_timeout: i64,
        pub pod_selector: Option<Selector>,
    }

    pub struct PlanContainer {
        pub image: String,
        /// Emptied by pruning, as are `args`, but for the name of a Plan to wait for.
        pub command: Vec<String>,
        pub args: Vec<String>,
        pub envs: Vec<PlanEnv>,
        pub env_from: Value,
        pub volumes: Vec<PlanVolume>,
        pub security_context: Value,
    }

    pub struct PlanEnv {
        pub name: String,
        /// Emptied by pruning, which sets `has_value`.
        pub value: String,
        pub has_value: bool,
        pub value_from: Value,
    }

    pub struct PlanVolume {
        pub name: String,
        pub source: OptionalText,
        pub destination: String,
    }

    #[serde(from = "WrittenSecret")]
    pub struct PlanSecret {
        pub name: String,
        pub path: String,
        /// Whether `path` is there at all. The CRD demands it, but takes an empty one.
        pub has_path: bool,
        pub ignore_updates: bool,
        pub default_mode: Option<i64>,
    }

    struct WrittenSecret {
        name: String,
        path: Option<String>,
        has_path: Option<bool>,
        ignore_updates: bool,
        default_mode: Option<i64>,
    }
}

/// Text that reads as empty when it is absent, in a field where the two fare differently.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(transparent)]
pub struct OptionalText(Option<String>);

impl OptionalText {
    pub fn is_set(&self) -> bool {
        self.0.is_some()
    }

    pub fn clear(&mut self) {
        self.0 = None;
    }
}

impl std::ops::Deref for OptionalText {
    type Target = str;

    fn deref(&self) -> &str {
        self.0.as_deref().unwrap_or_default()
    }
}

impl From<WrittenSecret> for PlanSecret {
    fn from(WrittenSecret { name, path, has_path, ignore_updates, default_mode }: WrittenSecret) -> Self {
        let has_path = has_path.unwrap_or(path.is_some());
        Self { name, path: path.unwrap_or_default(), has_path, ignore_updates, default_mode }
    }
}
