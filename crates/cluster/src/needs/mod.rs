//! What an evaluation can ask for, and the answers.

pub(crate) mod access;
pub(crate) mod logs;
pub(crate) mod need;
pub(crate) mod probes;
pub(crate) mod unknown;
