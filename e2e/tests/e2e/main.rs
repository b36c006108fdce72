//! planwatch on a real control plane. Each test has a cluster of its own.

mod check;
mod harness;
mod hold;
mod rollout;
mod scheduler;
mod service;
mod sharing;
mod support;
