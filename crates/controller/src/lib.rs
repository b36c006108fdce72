//! `planwatch run`.
//!
//! ```text
//! Cache ─► evaluate ─► Record::advance ─► conditions ─► PlanReport ─► Events
//! (watches)  (engine)   (grace, history, news)   └────────── writers ──────────┘
//! ```
//!
//! [`record::Record`] is all that the controller knows of a Plan beyond the cluster's present. It is pure, and is
//! stored in the PlanReport, so a restarted or a second process carries on from the same state.

mod cleanup;
mod columns;
mod conditions;
mod events;
mod grace;
mod history;
mod hold;
mod metrics;
mod neighbours;
mod news;
mod publish;
mod record;
mod reports;
mod rival;
mod run;
mod server;
#[cfg(test)]
mod tests;
mod top_level;

pub use cleanup::{Cleaned, cleanup};
pub use run::{Error, Settings, run};
