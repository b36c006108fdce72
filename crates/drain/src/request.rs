//! What to rehearse: which nodes, in which order, and with which of kubectl's options.

use std::collections::BTreeSet;

use planwatch_cluster::Shape;
use planwatch_cluster::model::Selector;

#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The drains that come first. They only move pods, and nothing is reported about them.
    pub earlier: Vec<Round>,
    pub round: Round,
    /// The nodes that are in maintenance now, in any round or none, and will be uncordoned afterwards.
    pub in_maintenance: BTreeSet<usize>,
    /// Other drains may run at the same time, and move pods in ways that are not rehearsed.
    pub has_other_drains: bool,
}

/// Drains that share their options.
#[derive(Clone, Debug, Default)]
pub struct Round {
    pub turns: Vec<Turn>,
    /// Whether the nodes really go in this order.
    pub in_order: bool,
    pub concurrency: usize,
    /// The nodes are not uncordoned after their drains.
    pub keep_cordoned: bool,
    /// From one node's cordon to the next one's, if that has been timed.
    pub turn_seconds: Option<u32>,
    pub options: Options,
}

#[derive(Clone, Copy, Debug)]
pub struct Turn {
    /// The node's index in the facts.
    pub node: usize,
    pub progress: Progress,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Waiting,
    /// Its drain is running, or is about to.
    Started,
    /// Its drain has gone on for longer than any operator needs.
    Overdue,
    /// Its drain is over, and it has not been uncordoned yet.
    Drained,
}

/// The flags of `kubectl drain`.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub force: bool,
    pub ignore_daemon_sets: bool,
    pub delete_emptydir_data: bool,
    pub disable_eviction: bool,
    /// In seconds. Zero waits for every terminating pod.
    pub skip_wait_for_delete_timeout: i64,
    /// In seconds. `None` gives each pod its own.
    pub grace_period: Option<i64>,
    pub pod_selector: Selector,
}

impl Options {
    /// Whether kubectl looks at the pod at all.
    pub fn selects(&self, pod: &Shape) -> bool {
        pod.matches(&self.pod_selector) && !pod.is_mirror()
    }

    /// Whether kubectl evicts or deletes the pod, provided that a DaemonSet that owns it exists.
    pub fn removes(&self, pod: &Shape) -> bool {
        self.selects(pod) && !pod.is_daemon()
    }
}

impl Round {
    pub fn slots(&self) -> usize {
        self.concurrency.max(1)
    }

    /// Whether its nodes are drained one at a time, in a known order.
    pub(crate) fn is_sequential(&self) -> bool {
        self.turns.len() < 2 || (self.in_order && self.slots() == 1)
    }
}
