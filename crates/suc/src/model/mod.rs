//! SUC's Plan, beside the objects of Kubernetes.

pub mod label;
mod plan;
mod spec;
mod upgrade_job;

pub use plan::*;
pub use planwatch_cluster::model::*;
pub use spec::*;
pub use upgrade_job::*;
