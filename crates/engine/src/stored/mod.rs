//! The status of a PlanReport. The controller writes it, and the commands read it.
//!
//! These types hold data and decode it. The rules that change a record are in the controller. The CRD is generated from
//! [`Record`], so the comments on its fields are what `kubectl explain` prints.

mod deletion;
mod finding;
mod grace;
mod incident;
mod outbox;
mod read;
mod record;

pub use deletion::Deletion;
pub use finding::ReportedFinding;
pub use grace::{Clock, Grace};
pub use incident::Incident;
pub use outbox::{Announced, Outbox, PendingEvent, Subject};
pub use read::{read, redact_strings};
pub use record::{Memory, Omitted, Record};
