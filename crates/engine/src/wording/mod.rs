//! The engine's sentences, made from data. Nothing reads them back.

mod causes;
pub(crate) mod drain;
pub(crate) mod evidence;
pub(crate) mod explain;
pub(crate) mod fixes;
pub(crate) mod not_checked;
mod operators;
mod releases;
pub(crate) mod remedies;
mod suc;
mod uptake;
mod validation;
pub(crate) mod webhooks;
