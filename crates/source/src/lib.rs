//! Fills a [`planwatch_engine::Snapshot`], and prunes each object as it arrives.
//!
//! ```text
//! files ───────────► files::read ─┐
//! API server ─┬─► list::snapshot ─┼─► Snapshot
//!             └─► Cache (watches) ┘
//! ```

mod cache;
mod cluster;
pub mod files;
pub mod list;
mod query;
mod wire;

pub use cache::{Cache, Cached, without_spec};
pub use cluster::{Cluster, Connection, Error};
pub use query::{Query, path};
pub use wire::{Wire, watch};
