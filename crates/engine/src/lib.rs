//! Judges system-upgrade-controller (SUC) Plans.
//!
//! ```text
//! Snapshot ─► World ─► one Subject for each Plan ─► rules ─► Job causes ─► chains ─► fixes ─► Report
//! (objects)   (indexes)  (its selected nodes)
//! ```
//!
//! The crate has no client, no async and no I/O, and the time is an argument: the same [`Snapshot`] always gives the
//! same [`Report`].

mod catalogue;
mod chains;
mod changes;
mod distribution;
mod evaluate;
mod explain;
mod fixes;
mod forecast;
mod jobs;
pub mod model;
mod not_checked;
mod options;
mod overlay;
mod report;
mod rules;
mod snapshot;
mod subject;
pub mod text;
mod world;

pub use catalogue::{Entry, Group, Reason, Severity};
pub use changes::{Change, Changed, changes};
pub use evaluate::{depends_on_time, evaluate};
pub use explain::{Eviction, Explanation, Fit, PodFate, Why, explain};
pub use fixes::{patched, retry_command};
pub use forecast::{Forecast, Outcome};
pub use jobs::{JobReport, JobState, Step, wants_pods};
pub use options::{Ignore, Options};
pub use report::{
    Counts, Finding, Fix, Location, NodeVerdict, NotChecked, PlanVerdict, Progress, Report, sort_by_cause,
};
pub use snapshot::{Coverage, Key, Kind, Object, Page, Snapshot};
