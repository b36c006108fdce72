//! Decides what a Plan's record, conditions and Events should be. There is no client here, and the time is an argument.

mod advance;
mod announce;
mod conditions;
#[cfg(test)]
mod crd;
mod debounce;
mod deletion;
mod early;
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
mod timeline;
#[cfg(test)]
mod timeline_tests;

pub use advance::{Observation, advance, remember};
pub use announce::announce;
pub use conditions::{Conditions, TimedCondition, is_ours, note_reports_only};
pub use debounce::Debounce;
pub use deletion::{continue_with, note_deletion};
pub use early::Early;
pub use grace::GracePeriod;
pub use node_events::NodeEvents;
pub use status::job_states;
