//! What `explain` has to say of a node or a pod, as data.

use jiff::Timestamp;
use planwatch_suc::Progress;

use crate::explain::explanation::Eviction;
use crate::model::{Taint, Toleration};

/// Why a pod does or does not go on a node.
pub(crate) enum Remark<'a> {
    /// With what the scheduler's model lacks.
    DependsOn(&'a str),
    Tolerated(&'a Taint, &'a Toleration),
    UntaintedServer,
    TemplateNamesNode(&'a str),
    OldPodRemains,
    /// With the scheduler's objection.
    PodIsPending(&'a str),
    Selected(Progress),
    TaintedByUpgrade,
    UnrenderedSelector,
    NoSelector,
    UnmetTerm(String),
    /// With the label.
    Disabled(String),
    NoHostname,
}

/// When a pod leaves its node, or why it does not.
pub(crate) enum Fate<'a> {
    Untainted,
    Tolerates {
        taint: &'a Taint,
        by: Option<&'a Toleration>,
        is_daemon: bool,
    },
    /// `seconds` is how long it tolerates the taint, if it does.
    Evicted {
        taint: &'a Taint,
        seconds: Option<i64>,
        due: Option<Timestamp>,
        is_overdue: bool,
    },
    Deleting {
        due: Timestamp,
    },
    /// With no finalizer, it waits for a kubelet even if that is up.
    Stuck {
        due: Timestamp,
        awaits_down_kubelet: bool,
        finalizers: &'a [String],
        is_stateful: bool,
    },
}

impl Fate<'_> {
    pub fn eviction(&self) -> Eviction {
        match self {
            Self::Untainted => Eviction::None,
            Self::Tolerates { .. } => Eviction::Never,
            Self::Evicted { is_overdue: true, .. } => Eviction::Overdue,
            Self::Evicted { .. } | Self::Deleting { .. } => Eviction::Scheduled,
            Self::Stuck { .. } => Eviction::StuckTerminating,
        }
    }
}
