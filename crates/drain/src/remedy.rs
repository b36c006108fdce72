//! What can be changed so that a drain finishes.

use std::rc::Rc;

use planwatch_cluster::{Key, Kind};

use crate::operators::hold::{LonghornPolicy, Operator};
use crate::outcome::{Bar, Impact};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Remedy {
    /// It changes nothing by itself, so it is not tried.
    Advice(Advice),
    Scale {
        kind: Kind,
        workload: Key,
        replicas: i64,
    },
    /// Sets `unhealthyPodEvictionPolicy: AlwaysAllow`.
    EvictUnhealthyPods(Key),
    SetLimit(Key, Limit),
    DeleteFinishedPods(Vec<Key>),
    Flag(Flag),
    OneNodeAtATime,
    LonghornPolicy {
        namespace: String,
        policy: LonghornPolicy,
    },
    /// Gives each volume a second replica, which the node beside it can take.
    LonghornReplicas(Vec<(Key, String)>),
    PostgresSecondInstance(Key),
    PostgresWithoutBudgets(Key),
}

/// A budget's limit. A budget keeps the form that it has, because `maxUnavailable` needs an owner with a scale.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Limit {
    MinAvailable(i64),
    MaxUnavailable(i64),
}

/// An option of `kubectl drain` to switch on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flag {
    IgnoreDaemonSets,
    SkipWaitForDelete,
    DeleteEmptyDirData,
    Force,
    DisableEviction,
}

impl Flag {
    /// The seconds that [`Self::SkipWaitForDelete`] sets.
    pub const SKIP_WAIT_SECONDS: i64 = 60;
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Advice {
    /// These pods must become ready.
    RepairPods(Vec<Key>),
    MakeRoom(Bar),
    InspectPod(Key),
    /// All but one of the budgets in this namespace must stop selecting the pod.
    SeparateBudgets(String),
    /// The budget is generated from this object, so an edit of the budget would be overwritten.
    ChangeOwner {
        kind: String,
        owner: Key,
    },
    /// The same, where only the operator's name is known.
    ChangeManager(String),
    StartOperator(Operator),
    MoveOperator(Operator),
    /// It acts on a cordon only once, and again when it starts.
    RestartOperator(Operator),
    StartDrainCleaner,
    /// Patroni must promote a replica, since its operator will not ask it to.
    SwitchOver,
    /// The pods of this cluster of Kafka, Patroni or Elasticsearch must be healthy.
    RepairMembers(Key),
    AddElasticsearchNode(Key),
    StopMachine(Key),
    StopCephClients,
    DetachVolume,
    ReadOperatorLog(Operator, String),
    StopAttachedPod,
    AddLonghornNode,
    UncordonReplicaNode,
    RepairReplica(Key),
    RepairInstances(Key),
    SpreadInstances,
    RepairCeph(String),
}

/// A remedy that let the drain finish in a trial, and what the trial showed it to cost.
#[derive(Clone, Debug, PartialEq)]
pub struct Offer {
    pub remedy: Remedy,
    /// The worst first. The offers of a remedy that changes every drain share them.
    pub costs: Rc<[Cost]>,
}

/// An effect that the drains do not have without the remedy.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cost {
    pub impact: Impact,
    /// The workload, or the pod that is lost.
    pub of: Key,
    pub replicas: usize,
    pub has_volumes: bool,
}
