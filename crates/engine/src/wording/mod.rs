//! The sentences for causes, and for the remedies of a drain. Nothing reads them back.

mod causes;
pub(crate) mod drain;
mod evidence;
mod operators;
pub(crate) mod releases;
pub(crate) mod remedies;
pub(crate) mod suc;
pub(crate) mod webhooks;
