//! Judges system-upgrade-controller (SUC) Plans.
//!
//! ```text
//! Snapshot ─► World ─► one Subject for each Plan ─► rules ─► Job causes ─► chains ─► fixes ─► Report
//! (objects)   (indexes)  (its selected nodes)
//! ```
//!
//! The crate has no client, no async and no I/O, and the time is an argument: the same [`Snapshot`] always gives the
//! same [`Report`].

mod distribution;
mod evaluate;
mod explain;
mod facts;
mod fixes;
mod jobs;
pub mod model;
mod not_checked;
mod options;
mod report;
mod rollout;
mod rules;
pub mod text;
mod world;

pub use evaluate::{depends_on_time, evaluate};
pub use explain::{Eviction, Explanation, Fit, PodFate, Why, explain};
pub use facts::snapshot::{Coverage, Key, Kind, Object, Page, Snapshot};
pub use fixes::{patched, retry_command};
pub use jobs::{JobReport, JobState, Step, wants_pods};
pub use options::{Ignore, Options};
pub use report::catalogue::{Entry, Group, Reason, Severity};
pub use report::changes::{Change, Changed, changes};
pub use report::finding::{Finding, Location, sort_by_cause};
pub use report::fix::Fix;
pub use report::not_checked::{Gaps, NotChecked};
pub use report::{Counts, NodeVerdict, PlanVerdict, Progress, Report};
pub use rollout::forecast::{Forecast, Outcome};
