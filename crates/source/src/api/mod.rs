//! The API server: connecting, asking, and what can go wrong.

mod cluster;
mod collection;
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
pub(crate) mod tokens;

pub(crate) use cluster::WATCH_SECONDS;
pub use cluster::{Cluster, Target};
pub use collection::Collection;
pub use connection::{Connection, Impersonation};
pub use error::Error;
pub use query::Query;
