//! What every writer is given.

use planwatch_source::{Cache, Cluster};
use tokio::sync::watch;

use super::confinement::ReportsOnly;
use crate::serve::Metrics;
use crate::settings::Settings;

pub struct Context<'a> {
    pub cluster: &'a Cluster,
    pub cache: &'a Cache,
    pub settings: &'a Settings,
    pub metrics: &'a Metrics,
    pub reports_only: watch::Receiver<ReportsOnly>,
}
