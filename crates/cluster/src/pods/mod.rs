//! Pods in the compact form that the scheduler and a drain need, and their indexes.

pub(crate) mod amounts;
pub(crate) mod images;
pub(crate) mod index;
pub(crate) mod info;
pub(crate) mod selectors;
pub(crate) mod store;
pub(crate) mod times;
