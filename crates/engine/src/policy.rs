//! All that differs between an evaluation for the controller and one for a command.

use planwatch_cluster::{Clock, Layer};

use crate::options::Options;
use crate::report::catalogue::Severity;

#[derive(Clone, Copy)]
pub(crate) struct Policy {
    pub clock: Clock,
    /// Whether to give a verdict on each node.
    pub node_verdicts: bool,
    /// Whether each `notChecked` entry names its Plan, or those that are alike are said once.
    pub gaps_by_plan: bool,
    /// The most that a finding may be when it depends on one of SUC's defaults, which only a Job shows.
    pub assumption: Severity,
    /// Whether to read PlanReports. The controller, which writes them, has its own memory.
    pub reports: bool,
    /// Whether to say where each rollout stands.
    pub standing: bool,
    /// Whether to give the nodes' turns and the outages, which the caller records.
    pub timeline: bool,
}

impl Policy {
    /// Verdicts on nodes would be most of its memory. Each Plan has a report of its own, which must not speak of
    /// another's namespace. An alarm over an assumption would return whenever the last Job is cleaned up.
    const WATCHING: Self = Self {
        clock: Clock::Caller,
        node_verdicts: false,
        gaps_by_plan: true,
        assumption: Severity::Info,
        reports: false,
        standing: false,
        timeline: true,
    };
    const FOLLOWING: Self = Self { reports: true, standing: true, ..Self::WATCHING };
    const ONCE: Self = Self {
        clock: Clock::Objects,
        node_verdicts: true,
        gaps_by_plan: false,
        assumption: Severity::Warning,
        reports: true,
        standing: false,
        timeline: false,
    };
    const FILES: Self = Self { clock: Clock::Nobody, ..Self::ONCE };

    pub fn of(options: &Options, objects: &Layer) -> Self {
        match (options.watching, objects.coverage.is_empty()) {
            (true, _) if options.following => Self::FOLLOWING,
            (true, _) => Self::WATCHING,
            (false, false) => Self::ONCE,
            (false, true) => Self::FILES,
        }
    }
}
