//! Drives the binary offline, as a user at a shell or in CI does.
#![allow(clippy::unwrap_used)]

mod credentials;
mod input;
mod kubeconfig;
mod output;
mod overlay;
mod preview;
mod probes;
mod registry;
mod released;
mod run;
mod server;
