//! A cluster's objects, pruned and indexed, and what is not known of it.
//!
//! ```text
//! model ─► Layer (objects from one source) ─► Facts (indexes) ─► an answer, or an Unknown and a Need
//! ```

mod facts;
mod image;
mod key;
mod kinds;
mod layer;
pub mod model;
mod needs;
mod node;
mod pods;
pub mod redact;
mod replicas;
pub mod text;
mod version;

pub use facts::base::{Clock, DomainIds, Domains, Facts, Mode};
pub use facts::edits::Edits;
pub use image::{ImageReference, is_tag, split_image};
pub use key::Key;
pub use kinds::{Kind, Read};
pub use layer::{Coverage, Field, Layer};
pub use needs::access::{ACCESS_CHECK, Access, Right};
pub use needs::logs::{LogSource, log_tail};
pub use needs::need::{Answer, Need, Scope};
pub use needs::probes::{Platform, Probe, Probed};
pub use needs::unknown::{Known, Unknown, Unknowns};
pub use node::NodeView;
pub use pods::amounts::{Amounts, is_sidecar, requests};
pub use pods::images::{Images, Pull};
pub use pods::index::{PodId, PodView, Pods, ShapeId};
pub use pods::info::{Controller, Demands, Interner, PodInfo, Shape, is_unrendered};
pub use pods::selectors::SelectorIndex;
pub use pods::store::PodStore;
pub use pods::times::PodTimes;
pub use replicas::Replicas;
pub use version::{Distribution, Minor, Release};
