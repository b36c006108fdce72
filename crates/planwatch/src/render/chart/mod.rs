//! Timelines: nodes, workloads and incidents as lanes on one axis.

pub mod foreseen;
mod lanes;
pub mod recorded;

pub use lanes::{Bar, Chart, Lane, Tone};
