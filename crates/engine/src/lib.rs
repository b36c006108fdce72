//! Judges system-upgrade-controller (SUC) Plans, and drains without one.
//!
//! ```text
//! Objects ─┐
//! Answers ─┼─► Context ─► a Rollout for each Plan ─► rules ─► trials of fixes ─► Jobs ─► chains ─► Report, and its needs
//! Mode ────┘
//! ```
//!
//! The crate has no client, no async and no I/O, and the time is an argument: the same [`Basis`] always gives the
//! same [`Report`]. It re-exports what its callers need of the crates below it.

mod access;
mod aftermath;
mod causes;
mod context;
mod drains;
mod evaluate;
mod explain;
mod fixes;
mod jobs;
pub mod model;
mod objects;
mod options;
mod policy;
mod report;
mod rollout;
mod rules;
pub mod stored;
mod validation;
mod wording;

pub use access::access_needs;
pub use causes::admission::Refusal;
pub use causes::cause::{Aside, Cause, Deadline, Receiver, Sequel, StepFailure, SucDown, Target, Unschedulable};
pub use causes::logs::Meaning;
pub use causes::problem::{Claim, Form, Problem};
pub use causes::pull::PullFailure;
pub use drains::can_drain::{Maintenance, MaintenanceError, can_drain};
pub use evaluate::{evaluate, evaluate_with};
pub use explain::explanation::{Eviction, Explanation, Fit, PodFate, Why};
pub use explain::target::{explain, explain_with};
pub use fixes::retry::{retry_command, retry_failed_command};
pub use objects::basis::{Answers, Basis, Remembered};
pub use objects::cluster_name::ClusterName;
pub use objects::page::Page;
pub use objects::table::{Object, Objects};
pub use options::{Ignore, Options};
pub use planwatch_cluster::{
    Access, Answer, Coverage, Interner, Key, Kind, LogSource, Mode, Need, Platform, PodInfo, PodStore, PodTimes, Probe,
    Probed, Read, Right, Scope, redact, text,
};
pub use planwatch_drain as drain;
pub use planwatch_suc::model::{Reboot, Step};
pub use planwatch_suc::{Move, PLAN_SCHEMA, Progress, Versions, upgrade_label};
pub use report::catalogue::{Entry, Group, Reason, Severity, Trait};
pub use report::caution::Caution;
pub use report::change::{Change, Changed, NewRollout};
pub use report::changes::changes;
pub use report::finding::{CausedBy, Finding, Location, sort_by_cause};
pub use report::fingerprint::Fingerprint;
pub use report::fix::Fix;
pub use report::forecast::{Forecast, Outcome, Start, Timing};
pub use report::job::{AwaitedPod, JobReport, JobState};
pub use report::not_checked::{Gaps, NotChecked};
pub use report::past::{Aftermath, NodeTime, RecordedOutage, RecordedRollout, Visit};
pub use report::preview::{Degraded, Length, Loss, Lost, NodeStep, Outage, Pace, Preview, Role, StepOutcome};
pub use report::purpose::{Purpose, SettingPlace};
pub use report::standing::{Lag, NodeStanding, Stage, Standing, Uptake};
pub use report::verdict::{Counts, NodeVerdict, PlanVerdict, Report};
