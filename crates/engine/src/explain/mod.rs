//! Why a pod does or does not land on each node, and what becomes of the pods on one.

mod eviction;
pub(crate) mod explanation;
mod fit;
mod node;
mod plan;
pub(crate) mod remarks;
pub(crate) mod target;
mod workload;
