//! A real Kubernetes control plane on loopback, for the end-to-end tests and the demo.
//!
//! ```text
//!   Cluster     etcd, kube-apiserver, kube-scheduler, kube-controller-manager   real
//!   Kubelet     runs the pods of every node                                     played
//!   Suc         system-upgrade-controller                                       played, or SUC_BIN
//!   Controller  planwatch run                                                   the built binary
//! ```
//!
//! [`nodes`] puts real kubelets in the place of the played one.
//!
//! Objects are plain JSON and planwatch is only ever run as a program, so a mistake in its own
//! types cannot hide in both the product and the test. Each part stops when it is dropped.

pub mod api;
mod binaries;
mod cluster;
mod drain;
pub mod image;
pub mod install;
pub mod json;
mod kubelet;
pub mod longhorn;
pub mod nodes;
pub mod objects;
mod planwatch;
mod process;
mod prometheus;
pub mod proxy;
mod sandbox;
pub mod suc;
mod ticker;

pub use binaries::promtool;
pub use cluster::{Cluster, Options};
pub use drain::Drain;
pub use kubelet::{Behaviour, Kubelet};
pub use planwatch::{Controller, Running, binary, planwatch};
pub use process::Outcome;
pub use prometheus::Prometheus;
pub use suc::Suc;
