//! The faults that a rule foresees and a Job then meets. Each is worded once, so that the two become one finding.

pub(crate) mod drain;
pub(crate) mod meanings;
pub(crate) mod node;
pub(crate) mod pull;
