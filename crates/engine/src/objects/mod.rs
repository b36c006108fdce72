//! The input of an evaluation: objects, the answers to needs, and the mode.

pub(crate) mod basis;
pub(crate) mod cluster_name;
mod overlay;
pub(crate) mod page;
mod prune;
pub(crate) mod table;
