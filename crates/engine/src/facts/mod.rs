//! What is known of a cluster.

mod overlay;
pub(crate) mod snapshot;
