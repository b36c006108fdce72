//! planwatch on a real control plane. Each test has a cluster of its own.

mod alerting;
mod causes;
mod chart;
mod check;
mod cleanup;
mod explain;
mod faults;
mod fixes;
mod forecast;
mod harness;
mod healthy;
mod hold;
mod image;
mod parity;
mod rendered;
mod replay;
mod rights;
mod rollback;
mod rollout;
mod scheduler;
mod service;
mod sharing;
mod snapshot;
mod support;
mod versions;
