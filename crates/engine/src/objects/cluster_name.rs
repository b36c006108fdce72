//! The name of a cluster.

use serde::{Deserialize, Serialize};

/// Which cluster a snapshot or a report is of.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClusterName {
    /// The kubeconfig's context. A pod's ServiceAccount has none.
    pub context: Option<String>,
    /// The API server's URL.
    pub server: String,
}

impl ClusterName {
    pub fn name(&self) -> &str {
        self.context.as_deref().unwrap_or(&self.server)
    }
}

impl std::fmt::Display for ClusterName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.context.iter().try_for_each(|context| write!(f, "{context} at "))?;
        f.write_str(&self.server)
    }
}
