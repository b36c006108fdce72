//! Objects that watches keep current.

mod cache;
mod wire;

pub use cache::{Cache, Cached, without_spec};
pub use wire::{Wire, watch};
