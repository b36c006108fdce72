//! What is known of a cluster, and what is not.
//!
//! A rule asks for a fact and gets it, or an `Unknown` that says why not. Asking also records a `Need`, so that
//! whoever evaluates can fetch it and evaluate again. The unknowns that are left then are `notChecked`.

pub(crate) mod base;
mod coverage;
pub(crate) mod edits;
mod outside;
mod reviews;
mod time;
mod topology;
