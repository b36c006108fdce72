//! The API server: connecting, asking, and what can go wrong.

mod cluster;
mod connection;
mod error;
mod query;

pub use cluster::Cluster;
pub(crate) use cluster::WATCH_SECONDS;
pub use connection::Connection;
pub use error::Error;
pub use query::{Query, path};
