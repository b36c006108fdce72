//! Sends what [`crate::record`] decided to the API server, and tries again where that fails.

mod cleanup;
pub mod columns;
mod conditions;
pub mod confinement;
mod context;
mod events;
mod other_writer;
mod patch;
mod plans;
mod publisher;
pub mod reports;
mod retention;
mod retry;

pub use cleanup::{Cleaned, cleanup};
pub use context::Context;
pub use events::NodePublisher;
pub use publisher::Publisher;
pub use retention::Retention;
