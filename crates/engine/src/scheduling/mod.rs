//! Does this pod fit there? The only answer, by kube-scheduler's filters.
//!
//! ```text
//! Placement (where pods are, which nodes are cordoned) + a pod ─► Candidate ─► for each node, a Verdict
//! ```
//!
//! A verdict has every objection, where the scheduler stops at the first.

mod affinity;
mod candidate;
mod census;
mod node;
mod objection;
mod placement;
mod resources;
mod spread;
mod unmodelled;
mod volumes;

pub(crate) use candidate::{Candidate, Verdict};
pub(crate) use node::{barring_taints, daemon_tolerations, is_cordoned, node_objections};
pub(crate) use objection::{Objection, near_miss};
pub(crate) use placement::Placement;
pub(crate) use resources::{Amounts, requests};
pub(crate) use unmodelled::{UNRENDERED, is_unrendered};
pub(crate) use volumes::{storage, volume_limits};
