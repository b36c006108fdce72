//! Workloads, and the objects that decide whether their pods are admitted or may be evicted.

use super::{Condition, Meta, PodTemplate, Selector, api_structs, label};

api_structs! {
    /// A Deployment, DaemonSet or StatefulSet.
    pub struct Workload {
        pub metadata: Meta,
        pub spec: WorkloadSpec,
        pub status: WorkloadStatus,
    }

    pub struct WorkloadSpec {
        pub replicas: Option<i64>,
        pub selector: Selector,
        pub template: PodTemplate,
        pub volume_claim_templates: Vec<super::Present>,
    }

    pub struct WorkloadStatus {
        pub observed_generation: Option<i64>,
        pub replicas: i64,
        pub ready_replicas: i64,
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
        pub unhealthy_pod_eviction_policy: String,
    }

    pub struct BudgetStatus {
        pub disruptions_allowed: i64,
        pub current_healthy: i64,
        pub desired_healthy: i64,
    }

    pub struct PriorityClass {
        pub metadata: Meta,
        pub value: i64,
        pub global_default: bool,
        pub preemption_policy: String,
    }
}

impl Workload {
    /// Whether it runs SUC. Only the pod template is sure to carry the label.
    pub fn is_upgrade_controller(&self) -> bool {
        self.spec.template.metadata.labels.contains_key(label::CONTROLLER)
    }
}
