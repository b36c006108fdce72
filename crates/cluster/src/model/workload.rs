//! Workloads, and the objects that decide whether their pods are admitted or may be evicted.

use serde::de::{Deserialize, Deserializer, Error};
use serde_json::value::RawValue;

use crate::api_structs;
use crate::key::Key;
use crate::model::environment::SettingSource;
use crate::model::meta::{Condition, Meta, Scalar, condition};
use crate::model::pod::{ClaimSource, Pod, PodTemplate, Volume};
use crate::model::selector::Selector;
use crate::model::volume::Claim;

api_structs! {
    /// A Deployment, DaemonSet or StatefulSet.
    pub struct Workload {
        pub metadata: Meta,
        pub spec: WorkloadSpec,
        pub status: WorkloadStatus,
        /// A file gives it other replicas than it has in the cluster.
        #[serde(skip)]
        pub rescaled: bool,
    }

    pub struct WorkloadSpec {
        pub replicas: Option<i64>,
        pub selector: Selector,
        #[serde(deserialize_with = "with_setting_sources")]
        pub template: PodTemplate,
        pub volume_claim_templates: Vec<Claim>,
        pub pod_management_policy: String,
    }

    pub struct WorkloadStatus {
        pub observed_generation: Option<i64>,
        pub replicas: i64,
        pub ready_replicas: i64,
        /// A StatefulSet's. The two differ until every pod of a new template is ready.
        pub current_revision: String,
        pub update_revision: String,
        pub conditions: Vec<Condition>,
    }

    /// A `PodDisruptionBudget`.
    pub struct Budget {
        pub metadata: Meta,
        pub spec: BudgetSpec,
        pub status: Option<BudgetStatus>,
    }

    pub struct BudgetSpec {
        pub selector: Option<Selector>,
        pub min_available: Option<Scalar>,
        pub max_unavailable: Option<Scalar>,
        pub unhealthy_pod_eviction_policy: String,
    }

    pub struct BudgetStatus {
        pub disruptions_allowed: i64,
        pub current_healthy: i64,
        pub desired_healthy: i64,
        pub expected_pods: Option<i64>,
        pub observed_generation: Option<i64>,
        pub conditions: Vec<Condition>,
    }

    pub struct PriorityClass {
        pub metadata: Meta,
        pub value: i64,
        pub global_default: bool,
        pub preemption_policy: String,
    }
}

/// Reads SUC's own template a second time, for its settings. No other workload's env is looked at.
fn with_setting_sources<'de, D: Deserializer<'de>>(from: D) -> Result<PodTemplate, D::Error> {
    let json = Box::<RawValue>::deserialize(from)?;
    let mut template: PodTemplate = serde_json::from_str(json.get()).map_err(|error| {
        let position = format!(" at line {} column {}", error.line(), error.column());
        Error::custom(error.to_string().replace(&position, ""))
    })?;
    if template.setting_sources.is_empty() && template.metadata.labels.contains_key("upgrade.cattle.io/controller") {
        template.setting_sources = SettingSource::of_template(json.get());
    }
    Ok(template)
}

impl Workload {
    /// The one ConfigMap that is read for SUC's settings: the last that it names.
    pub fn settings_config_map(&self) -> Option<Key> {
        let name = self.spec.template.setting_sources.iter().rev().find_map(SettingSource::config_map)?;
        Some(Key::new(&self.metadata.namespace, name))
    }

    /// The pod that it would make next. A StatefulSet's has this ordinal, which names its claims.
    pub fn pod(&self, ordinal: usize) -> Pod {
        let mut pod = self.spec.template.pod(&self.metadata.namespace);
        pod.spec.volumes.extend(self.spec.volume_claim_templates.iter().map(|template| {
            let claim_name = format!("{}-{}-{ordinal}", template.metadata.name, self.metadata.name);
            let metadata = Meta { name: claim_name.clone(), ..Meta::default() };
            // A snapshot of the first release has only the number of templates.
            let known =
                (!template.metadata.name.is_empty()).then(|| Box::new(Claim { metadata, spec: template.spec.clone() }));
            let claim_name = if known.is_some() { claim_name } else { String::new() };
            Volume { persistent_volume_claim: Some(ClaimSource { claim_name, template: known }), ..Volume::default() }
        }));
        pod
    }
}

impl Budget {
    /// Whether its selector demands this label.
    pub fn selects(&self, key: &str, value: &str) -> bool {
        self.spec.selector.iter().flat_map(Selector::demands).any(|demand| demand == (key, value))
    }

    /// Whether the disruption controller has failed to compute it. It then allows no disruption.
    pub fn has_failed_to_sync(&self) -> bool {
        self.status.iter().flat_map(|status| &status.conditions).any(is_sync_failure)
    }

    /// Its status, if the disruption controller has computed that for the current spec.
    pub fn current_status(&self) -> Option<&BudgetStatus> {
        let generation = self.metadata.generation;
        let is_current = |status: &&BudgetStatus| {
            status.expected_pods.is_none() || generation.is_none() || generation == status.observed_generation
        };
        self.status.as_ref().filter(is_current).filter(|_| !self.has_failed_to_sync())
    }

    pub fn prune(&mut self) {
        self.status.iter_mut().for_each(|status| status.conditions.retain(is_sync_failure));
        self.status.iter_mut().for_each(|status| status.conditions.shrink_to_fit());
    }

    /// Whether it has a status without `expectedPods`, which the API server always gives, and no limit in its spec.
    pub fn is_from_format_1(&self) -> bool {
        let has_limit = self.spec.min_available.is_some() || self.spec.max_unavailable.is_some();
        !has_limit && self.status.as_ref().is_some_and(|status| status.expected_pods.is_none())
    }
}

impl PriorityClass {
    pub const NODE_CRITICAL: &str = "system-node-critical";

    /// The value of a class that every cluster has.
    pub fn built_in(name: &str) -> Option<i64> {
        match name {
            Self::NODE_CRITICAL => Some(2_000_001_000),
            "system-cluster-critical" => Some(2_000_000_000),
            _ => None,
        }
    }
}

fn is_sync_failure(condition: &Condition) -> bool {
    condition.kind == "DisruptionAllowed" && condition.reason == "SyncFailed"
}

impl Workload {
    /// Whether it is on its way to a new template.
    pub fn is_rolling(&self) -> bool {
        // This reason is set when every replica of a template has become available, and stays until the next template.
        let progress = condition(&self.status.conditions, "Progressing");
        progress.is_some_and(|own| own.reason != "NewReplicaSetAvailable")
            || self.status.current_revision != self.status.update_revision
    }
}
