//! The parts of Kubernetes objects that planwatch reads, under their API names.
//!
//! Decoding into these types is what prunes an object: a field that is not here is never held, never written to a
//! snapshot, and cannot trigger an evaluation. That is why there is no heartbeat time and no resourceVersion.

mod distribution;
mod environment;
mod event;
mod held_images;
mod job;
mod longhorn;
mod macros;
mod map;
mod meta;
mod node;
mod node_args;
mod node_terms;
mod operated;
mod pod;
mod selector;
mod stopping;
mod taint;
mod volume;
mod webhook;
mod workload;

pub use distribution::*;
pub use environment::*;
pub use event::*;
pub use held_images::*;
pub use job::*;
pub use longhorn::*;
pub use map::SmallMap;
pub use meta::*;
pub use node::*;
pub use node_args::*;
pub use node_terms::*;
pub use operated::*;
pub use pod::*;
pub use selector::*;
pub use stopping::Lifecycle;
pub use taint::*;
pub use volume::*;
pub use webhook::*;
pub use workload::*;
