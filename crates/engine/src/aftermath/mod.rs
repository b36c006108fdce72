//! Whether the cluster came back: the nodes, workloads and packaged charts that a rollout has touched.

pub(crate) mod addons;
pub(crate) mod found;
pub(crate) mod nodes;
pub(crate) mod outages;
pub(crate) mod span;
pub(crate) mod survey;
pub(crate) mod visits;
pub(crate) mod workloads;
