//! Judges system-upgrade-controller (SUC) Plans.
//!
//! ```text
//! Snapshot ─► Facts ─► one Rollout for each Plan ─► rules ─► fixes ─► Job causes ─► chains ─► Report
//! (objects)  (indexes)   (its selected nodes)                                             (and its needs)
//! ```
//!
//! The crate has no client, no async and no I/O, and the time is an argument: the same [`Snapshot`] always gives the
//! same [`Report`].

mod causes;
mod distribution;
mod evaluate;
mod explain;
mod facts;
mod fixes;
mod jobs;
pub mod model;
mod options;
pub mod redact;
mod report;
mod rollout;
mod rules;
mod scheduling;
pub mod stored;
pub mod text;
mod validation;

pub use evaluate::{evaluate, evaluate_with};
pub use explain::{Eviction, Explanation, Fit, PodFate, Why, explain, explain_with};
pub use facts::access::{Access, Right, access_needs};
pub use facts::kinds::{Kind, Object, Read, Snapshot};
pub use facts::logs::LogSource;
pub use facts::need::{Answer, Need, Scope};
pub use facts::pod_info::{Interner, PodInfo};
pub use facts::pod_store::PodStore;
pub use facts::probes::{Platform, Probe, Probed};
pub use facts::snapshot::{ClusterName, Coverage, Key, Page};
use fixes::patched;
pub use fixes::retry::{retry_command, retry_failed_command};
pub use jobs::{JobReport, JobState, Step};
pub use options::{Ignore, Options};
pub use report::catalogue::{Entry, Group, Reason, Severity};
pub use report::changes::{Change, Changed, NewRollout, changes};
pub use report::finding::{Finding, Location, sort_by_cause};
pub use report::fingerprint::Fingerprint;
pub use report::fix::Fix;
pub use report::not_checked::{Gaps, NotChecked};
pub use report::past::{NodeTime, RecordedRollout};
pub use report::{Counts, NodeVerdict, PlanVerdict, Progress, Report};
pub use rollout::forecast::{Forecast, Outcome};
pub use rollout::standing::{NodeStanding, Stage, Standing};
pub use rollout::steps::{NodeStep, Outage, Preview, StepOutcome};
pub use rollout::timing::{Start, Timing};
pub use rollout::uptake::Uptake;
pub use rollout::version::Versions;
