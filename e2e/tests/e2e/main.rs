//! planwatch on a real control plane. Each test has a cluster of its own.

mod causes;
mod check;
mod explain;
mod fixes;
mod forecast;
mod harness;
mod healthy;
mod hold;
mod parity;
mod replay;
mod rollout;
mod scheduler;
mod service;
mod sharing;
mod snapshot;
mod support;
