//! What is known of k3s, RKE2 and Kubernetes versions. The facts are the files in `data/`.
//!
//! ```text
//! releases.txt ─► Published (date, components) ─┬─► the risks of a step ─► a route
//! risks.yaml ───────────────────────────────────┘
//! refused*.txt ─► the settings that a minor version refuses
//! ```

mod published;
mod refused;
mod risks;
mod route;
mod table;

pub use published::{Component, Published, is_build_of_earlier_month};
pub use refused::{Refused, Verdict, knows_settings_of, refused};
pub use risks::{Exposure, Risk};
pub use route::route;
