//! Drives the binary offline, as a user at a shell or in CI does.
#![allow(clippy::unwrap_used)]

mod api_errors;
mod browser;
mod can_drain;
mod credentials;
mod docs;
mod input;
mod kubeconfig;
mod memory;
mod output;
mod overlay;
mod preview;
mod probes;
mod pull_request;
mod registry;
mod released;
mod rollouts;
mod run;
mod secrets;
mod server;
mod ticket;
mod wording;
