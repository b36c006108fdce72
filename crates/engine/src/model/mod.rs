//! The objects that the engine reads: those of Kubernetes, SUC's Plan, and the controller's PlanReport.

mod report;

pub use planwatch_suc::model::*;
pub use report::*;
