//! `planwatch run`.
//!
//! ```text
//! Monitor ─► Report ─► record/ ─────────────┬─► write/  conditions, PlanReport, Events
//! (source)             (grace, history, …)  └─► serve/  health and metrics
//! ```
//!
//! A [`Record`](planwatch_engine::stored::Record) is all that the controller knows of a Plan beyond the cluster's present. It is pure, and is
//! stored in the PlanReport, so a restarted or a second process carries on from the same state.

mod record;
mod run;
mod serve;
mod settings;
mod write;

pub use record::{GracePeriod, remember};
pub use run::{Error, run};
pub use settings::Settings;
pub use write::reports::records;
pub use write::{Cleaned, cleanup};
