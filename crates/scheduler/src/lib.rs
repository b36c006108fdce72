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
mod vacancies;
mod volumes;

pub use candidate::{Candidate, Verdict, may_fit};
pub use node::{barring_taints, daemon_tolerations, is_cordoned, node_objections};
pub use objection::{Objection, near_miss};
pub use placement::Placement;
pub use unmodelled::UNRENDERED;
pub use vacancies::When;
pub use volumes::{storage, volume_limits};
