//! Drives the binary offline, as a user at a shell or in CI does.
#![allow(clippy::unwrap_used)]

mod input;
mod output;
mod overlay;
mod run;
