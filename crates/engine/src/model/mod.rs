//! The parts of Kubernetes objects that planwatch reads, under their API names.
//!
//! Decoding into these types is what prunes an object: a field that is not here is never held, never written to a
//! snapshot, and cannot trigger an evaluation. That is why there is no heartbeat time and no resourceVersion.

pub(crate) mod applied;
mod event;
mod held_images;
mod job;
mod longhorn;
mod meta;
mod node;
mod plan;
mod plan_steps;
mod pod;
mod report;
mod selector;
mod taint;
mod volume;
mod workload;

pub use event::{Event, Involved};
pub use held_images::HeldImages;
pub use job::{Job, JobSpec, JobStatus};
pub use longhorn::{HeldReplica, Replica, ReplicaSpec, ReplicaStatus, Setting};
pub use meta::{Condition, Labels, Meta, Named, Owner, Scalar, condition, label};
pub use node::{Node, NodeInfo, NodeSpec, NodeStatus};
pub use plan::{
    Drain, OptionalText, Plan, PlanContainer, PlanDigests, PlanEnv, PlanSecret, PlanSpec, PlanStatus, PlanVolume,
    UnknownField,
};
pub use pod::*;
pub use report::PlanReport;
pub(crate) use selector::{MOST_LABEL_BYTES, is_key, is_subdomain, is_value};
pub use selector::{Requirement, Selector};
pub use taint::{Taint, Toleration, admitted, untolerated};
pub use volume::*;
pub use workload::{Budget, BudgetSpec, BudgetStatus, PriorityClass, Workload, WorkloadSpec, WorkloadStatus};

/// Declares structs that mirror the API: camelCase, every field optional, unknown fields dropped.
macro_rules! api_structs {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        $item
    )*};
}
pub(crate) use api_structs;
