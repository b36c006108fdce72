//! Holds a Plan against each program that receives a part of it, one to a file.
//!
//! ```text
//! API server ─► SUC's decoder ─► SUC ─► Job API ─► kubelet ─► kubectl drain ─► Node API
//! └──────────────── no Job is made ────────────┘   └──── the first node never finishes ────┘
//! ```
//!
//! Where Kubernetes versions differ, the newest node's decides. With no node, what any version takes is valid.

mod api_server;
mod decoder;
mod drain;
mod fault;
mod job_api;
mod kubelet;
mod meant;
mod names;
mod node_api;
mod receivers;
mod schema;
mod subject;
mod suc;

pub(crate) use decoder::{stopped_by_others, undecodable};
pub(crate) use receivers::findings;
