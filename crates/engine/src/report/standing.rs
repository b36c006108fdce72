//! Where a rollout stands.

use jiff::Timestamp;
use planwatch_suc::Move;

use crate::model::Step;
use crate::report::finding::Finding;
use crate::report::job::JobState;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Standing {
    /// SUC has picked up the present spec, every node is done on it, and what the rollout moved is ready.
    pub is_done: bool,
    pub uptake: Uptake,
    pub nodes: Vec<NodeStanding>,
    /// The findings that keep the rollout from its end for as long as they stand, root cause first.
    pub obstacles: Vec<Finding>,
    /// The workloads and charts that the rollout has touched, and that are not ready.
    pub unready: Vec<String>,
    /// Why those could not be looked at.
    pub unchecked: Option<String>,
    pub is_paused: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct NodeStanding {
    pub name: String,
    pub stage: Stage,
    /// When it reached that stage, if the objects say.
    pub since: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Pending,
    /// It holds a slot, and has no Job.
    Jobless,
    Job(JobState, Option<Step>),
    /// SUC has marked it done, and its kubelet is still old.
    Unconfirmed,
    /// SUC has marked it done, and a Job of an earlier spec can still run there.
    EarlierJob,
    /// SUC has marked it done, and it is still cordoned.
    Cordoned,
    /// SUC has marked it done, and it has not come back.
    Down,
    Done,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Uptake {
    /// The Plan's hash, or a move that SUC made after the edit, proves that SUC has seen it.
    #[default]
    Confirmed,
    /// The status is that of an earlier spec, for this reason.
    Behind(Lag),
    /// SUC may still act on the edit, for this reason.
    Awaited(Lag),
    /// The edit may need no answer. SUC is running, and has had time to give one.
    Assumed,
    /// The edit may need no answer, but nothing shows that SUC is running.
    NoSignOfSuc,
}

/// Why SUC has not acted on an edit yet.
#[derive(Clone, Debug, PartialEq)]
pub enum Lag {
    NotAccepted,
    Owes(Move),
    ChannelNotAsked,
    NextPoll,
    /// With the message of SUC's Event.
    Failing(String),
    /// It has had only moments.
    Reaction,
}
