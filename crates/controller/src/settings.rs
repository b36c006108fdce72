//! The flags of `planwatch run`.

use std::net::SocketAddr;
use std::time::Duration;

use jiff::SignedDuration;
use planwatch_engine::Ignore;
use planwatch_source::Probes;

#[derive(Clone, Debug)]
pub struct Settings {
    pub namespace: Option<String>,
    pub listen: SocketAddr,
    pub grace: SignedDuration,
    /// How often the next version of a finished Plan is rehearsed. Zero is never.
    pub rehearse_every: Duration,
    /// In bytes.
    pub memory_limit: Option<usize>,
    pub ignore: Vec<Ignore>,
    pub plan_status: bool,
    /// Without a choice, the columns are kept from Kubernetes 1.30 on.
    pub plan_columns: Option<bool>,
    /// Without them, nothing but the API server is called.
    pub probes: Option<Probes>,
}
