//! Causes as data, and the faults that a rule predicts and a Job then meets.

pub(crate) mod admission;
pub(crate) mod cause;
pub(crate) mod logs;
pub(crate) mod node;
pub(crate) mod problem;
pub(crate) mod pull;
