//! Health and metrics. They are served from a thread of their own, from what is published to them, so that no answer
//! waits for an evaluation.

mod http;
mod metrics;

pub use http::Server;
pub use metrics::Metrics;
