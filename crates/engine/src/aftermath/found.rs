//! What a look at the cluster after a rollout finds.

use jiff::Timestamp;
use planwatch_cluster::{Key, PodView};

use crate::report::past::{Aftermath, RecordedOutage};

#[derive(Default)]
pub(crate) struct Survey<'a> {
    pub setbacks: Vec<Setback<'a>>,
    pub installs: Vec<Install<'a>>,
    /// Why the workloads could not be looked at.
    pub gap: Option<String>,
    pub memory: Aftermath,
    pub outages: Vec<RecordedOutage>,
}

/// A workload that the rollout has touched, and that is not ready.
pub(crate) struct Setback<'a> {
    pub kind: &'a str,
    pub key: Key,
    /// Each with the time from which nothing but the workload has kept it unready, oldest first. It is empty if the
    /// pods cannot even be created.
    pub pods: Vec<(Timestamp, &'a PodView<'a>)>,
    pub since: Timestamp,
    /// It is known to have been ready before.
    pub was_ready: bool,
}

/// A pod of a `helm-install` Job that has not succeeded.
pub(crate) struct Install<'a> {
    pub chart: &'a str,
    pub pod: &'a PodView<'a>,
    /// When it was made, or when the last server was upgraded if that was later.
    pub since: Timestamp,
}
