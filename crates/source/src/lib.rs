//! Fills a [`planwatch_engine::Objects`], and prunes each object as it arrives.
//!
//! ```text
//! files ───────────► files::read ─┐
//! API server ─┬─► list::upgrades ─┼─► Objects ──► evaluate ─► Report
//!             ├─► Cache (watches) ┘                 ▲           │ needs
//!             └─► Gatherer ─────────────────────────┴───────────┘
//! ```

mod api;
mod backoff;
mod decode;
pub mod files;
mod gather;
mod lean;
pub mod list;
mod probes;
mod watch;

pub use api::{Cluster, Collection, Connection, Error, Impersonation, Query, Target};
pub use backoff::Backoff;
pub use gather::{Gatherer, Monitor, Update};
pub use probes::{Mirror, Probes};
pub use watch::{Cache, Cached, Wire, watch, without_spec};
