//! Turns a rehearsal into findings and steps, for a Plan and for `can-drain` alike.

pub(crate) mod cached_images;
pub(crate) mod can_drain;
pub(crate) mod costs;
pub(crate) mod findings;
pub(crate) mod played;
pub(crate) mod steps;
pub(crate) mod webhooks;
