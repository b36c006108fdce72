//! Rehearses a list of drains on a copy of the placement: cordon, evict, place each replacement, uncordon.
//!
//! ```text
//!            ┌─ eviction: what kubectl does with each pod ─┬─► play:  one likely run ─► steps, effects, possible stalls
//! Request ───┤                                             │
//!            └─ budget: how many pods each one can spare ──┴─► proof: the best run ───► certain stalls and outages
//! ```
//!
//! Which of the nodes that fit the scheduler chooses is not known, which is why there are two passes. The crate knows
//! nothing of Plans, and has no wording: its stalls, effects and remedies are data.

mod budget;
mod effects;
mod eviction;
mod health;
mod observe;
mod operators;
mod outcome;
mod ownership;
mod play;
mod proof;
mod rehearse;
mod remedies;
mod remedy;
mod request;
mod stage;
mod trial;
mod waves;
mod webhook_cures;
mod webhooks;
mod workloads;

pub use observe::{Wait, observe};
pub use operators::hold::{
    Hold, LonghornHold, LonghornPolicy, Operator, OperatorHold, PostgresHold, RookHold, VolumeName,
};
pub use outcome::{Bar, Effect, Impact, NodeDrain, Obstacle, Rehearsal, Shortfall, Stall};
pub use ownership::{Mover, mover};
pub use rehearse::rehearse;
pub use remedy::{Advice, Cost, Flag, Limit, Offer, Remedy};
pub use request::{Options, Progress, Request, Round, Turn};
pub use trial::offers;
pub use waves::{Waves, slow_waves};
pub use webhook_cures::{Cure, cures};
pub use webhooks::{Deadlock, MaintenancePods, Refused, deadlocks, fail_closed_webhooks};
