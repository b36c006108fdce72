//! Label keys with a meaning to Kubernetes or SUC.

pub use planwatch_cluster::model::label::*;

pub const CONTROLLER: &str = "upgrade.cattle.io/controller";
pub const PLAN: &str = "upgrade.cattle.io/plan";
pub const NODE: &str = "upgrade.cattle.io/node";
pub const VERSION: &str = "upgrade.cattle.io/version";
pub const EXCLUSIVE: &str = "upgrade.cattle.io/exclusive";
/// Followed by a Plan's name, this holds the hash that a Job applies or a node has reached.
pub const HASH: &str = "plan.upgrade.cattle.io/";
