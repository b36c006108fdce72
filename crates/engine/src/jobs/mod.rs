//! Each Job's state, step and cause. A Job is judged by its own pod, or else its own template, never by today's Plan
//! and never by the scheduler's message.

mod admission;
mod containers;
pub(crate) mod diagnose;
mod draining;
mod examine;
pub(crate) mod last_words;
mod memory;
mod overdue;
mod placement;
mod restarts;
mod superseded;
mod vanished;
