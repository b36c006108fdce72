//! What a Plan's ServiceAccount may do, by the API server's access reviews.
//!
//! A permission may be granted everywhere, in a namespace, or for one object by name. So a question starts wide, and is
//! narrowed only after a refusal: a ServiceAccount that has them all costs one review for each.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The name under which a failed review is listed as not checked.
pub const ACCESS_CHECK: &str = "RightsMissing";

/// A request that a cordon, a drain or the `prepare` of k3s or RKE2 makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Right {
    GetPlans,
    ListNodes,
    GetNodes,
    PatchNodes,
    ListPods,
    GetDaemonSets,
    EvictPods,
    DeletePods,
    GetPods,
}

impl Right {
    pub const ALL: [Self; 9] = [
        Self::GetPlans,
        Self::ListNodes,
        Self::GetNodes,
        Self::PatchNodes,
        Self::ListPods,
        Self::GetDaemonSets,
        Self::EvictPods,
        Self::DeletePods,
        Self::GetPods,
    ];

    /// Its verb, API group and resource, as a role spells them.
    pub fn rule(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::GetPlans => ("get", "upgrade.cattle.io", "plans"),
            Self::ListNodes => ("list", "", "nodes"),
            Self::GetNodes => ("get", "", "nodes"),
            Self::PatchNodes => ("patch", "", "nodes"),
            Self::ListPods => ("list", "", "pods"),
            Self::GetDaemonSets => ("get", "apps", "daemonsets"),
            Self::EvictPods => ("create", "", "pods/eviction"),
            Self::DeletePods => ("delete", "", "pods"),
            Self::GetPods => ("get", "", "pods"),
        }
    }

    /// Whether a drain needs it only for the pods that it finds.
    pub fn depends_on_pods(self) -> bool {
        matches!(self, Self::GetDaemonSets | Self::EvictPods | Self::DeletePods | Self::GetPods)
    }
}

impl fmt::Display for Right {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (verb, _, resource) = self.rule();
        write!(f, "{verb} {resource}")
    }
}

/// The question of one `SubjectAccessReview`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Access {
    pub account_namespace: String,
    pub account: String,
    pub right: Right,
    /// Empty for every namespace.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    /// Empty for every object.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub name: String,
}
