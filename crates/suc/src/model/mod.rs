//! SUC's Plan, beside the objects of Kubernetes.

pub mod label;
mod plan;
mod reboot;
mod spec;
mod upgrade_job;

pub use plan::*;
pub use planwatch_cluster::model::*;
pub use reboot::Reboot;
pub use spec::*;
pub use upgrade_job::*;
