//! What every writer is given.

use planwatch_source::{Cache, Cluster};

use crate::serve::Metrics;
use crate::settings::Settings;

pub struct Context<'a> {
    pub cluster: &'a Cluster,
    pub cache: &'a Cache,
    pub settings: &'a Settings,
    pub metrics: &'a Metrics,
}
