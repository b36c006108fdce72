//! What a rehearsal finds.

use planwatch_cluster::{Facts, Key, PodId};
use serde::Serialize;

use crate::operators::hold::Hold;

#[derive(Default)]
pub struct Rehearsal {
    /// One for each node, in the order of the request.
    pub drains: Vec<NodeDrain>,
    pub stalls: Vec<Stall>,
    /// At most one for each workload, and one for each pod that is lost.
    pub effects: Vec<Effect>,
    /// A budget on these nodes protects data, so bypassing the budgets is never a remedy.
    pub guards_data: bool,
}

pub struct NodeDrain {
    pub node: usize,
    pub evicted: usize,
    /// The pods that are already being deleted, which the drain waits for too.
    pub terminating: Vec<PodId>,
    /// The pods whose replacements fit nowhere until the uncordon.
    pub unschedulable: Vec<PodId>,
}

#[derive(Clone)]
pub struct Stall {
    pub node: usize,
    pub obstacle: Obstacle,
    /// The pods that the drain waits for.
    pub pods: Vec<PodId>,
    /// The pods that keep a budget closed: they are not ready, cannot be rescheduled, or have an owner without a scale.
    pub culprits: Vec<PodId>,
    /// How many of a budget's pods must be allowed to be unavailable for this drain to finish.
    pub needed: i64,
    /// No choice of the scheduler avoids it, and it depends on nothing temporary.
    pub proven: bool,
}

impl Stall {
    pub(crate) fn new(node: usize, obstacle: Obstacle, pods: Vec<PodId>, proven: bool) -> Self {
        Self { node, obstacle, pods, culprits: Vec::new(), needed: 0, proven }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Obstacle {
    NoController,
    /// The pod's DaemonSet no longer exists.
    OrphanedDaemonPod,
    DaemonSetPod,
    EmptyDir,
    Terminating,
    SeveralBudgets(Vec<Key>),
    /// An operator does not release its budget.
    Operator(Hold),
    Budget(Key, Shortfall),
}

impl Obstacle {
    pub fn budget(&self) -> Option<&Key> {
        if let Self::Budget(budget, _) = self { Some(budget) } else { None }
    }
}

/// Why a budget never has a pod to spare.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Shortfall {
    /// Not even with all of its pods ready.
    NoSlack,
    Unready,
    /// The disruption controller cannot compute it.
    NoScale,
    NotReplaced,
    Unschedulable(Bar),
}

/// What keeps a replacement off the other nodes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Bar {
    Volume,
    /// It may run on no other node.
    Selector,
    /// The nodes on which it may run are cordoned or down.
    Unavailable,
    /// Too little of this resource is free.
    Room(String),
    HostPort,
    Affinity,
    AntiAffinity,
    Spread,
}

/// What the drains do to a workload, at its worst moment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Effect {
    /// The node that is being drained then.
    pub node: usize,
    /// One of the workload's pods, or the pod that is lost.
    pub pod: PodId,
    /// How many ready replicas it has now.
    pub replicas: usize,
    pub impact: Impact,
    /// How long its pods took to become ready last time.
    pub seconds_to_start: Option<u32>,
}

impl Effect {
    /// `pods` are the workload's ready pods, of which it has at least one.
    pub fn new(facts: &Facts, pods: &[PodId], impact: Impact, node: usize) -> Self {
        Self { node, pod: pods[0], replicas: pods.len(), impact, seconds_to_start: facts.pods.seconds_to_start(pods) }
    }
}

/// From the mildest to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Impact {
    /// This many of its replicas are unavailable at once, and at least one stays ready.
    Degraded(usize),
    /// It depends on the scheduler's choice, or on a replacement starting before the next drain.
    MayBeDown,
    /// No replica is ready, whatever the scheduler chooses.
    Down,
    /// A Job's running pod is stopped.
    JobInterrupted,
    EmptyDirWiped,
    /// Its replacement cannot pull its image. Only a caller that asks registries finds this.
    ImageGone,
    /// Nothing creates the pod again.
    Deleted,
}

impl Impact {
    pub fn is_loss(self) -> bool {
        self >= Self::JobInterrupted
    }
}
