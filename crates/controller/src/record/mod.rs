//! All that the controller knows beyond the cluster's present, and all that it decides. There is no client here, and
//! the time is an argument.

mod advance;
mod announce;
mod conditions;
#[cfg(test)]
mod crd;
mod debounce;
mod deletion;
mod event;
mod finding;
mod grace;
mod history;
pub mod hold;
mod node_events;
mod outbox;
mod rollouts;
mod status;
pub mod stored;
#[cfg(test)]
mod stored_tests;
#[cfg(test)]
mod tests;

pub use advance::Observation;
pub use announce::announce;
pub use conditions::{Conditions, is_ours};
pub use debounce::Debounce;
pub use deletion::Deletion;
pub use event::{PendingEvent, Subject};
pub use finding::ReportedFinding;
pub use grace::Grace;
pub use history::Incident;
pub use node_events::NodeEvents;
pub use status::Record;
