//! The body of a merge patch.

use kube::api::ObjectMeta;
use serde::Serialize;

#[derive(Serialize)]
pub struct MergePatch<S> {
    /// A `resource_version` here makes the patch fail if the object has changed.
    pub metadata: ObjectMeta,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<S>,
}
