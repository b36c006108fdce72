//! The API server: connecting, asking, and what can go wrong.

mod cluster;
mod connection;
mod credentials;
mod error;
mod exec;
mod kubeconfig;
pub(crate) mod pages;
mod proxy;
mod query;
mod refusals;
mod tls;

pub use cluster::Cluster;
pub(crate) use cluster::WATCH_SECONDS;
pub use connection::{Connection, Impersonation};
pub use error::Error;
pub use query::{Query, path};
