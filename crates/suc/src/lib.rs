//! What system-upgrade-controller (SUC) does with a Plan: which nodes it takes, in what order, with which Job, and
//! what it waits for.
//!
//! ```text
//! Facts + Plans ─► Upgrades (SUC's objects, indexed) ─► a PlanState for each Plan ─► order, Jobs, drains, next move
//! ```

pub mod applied;
mod by_name;
mod drain_step;
mod drains;
mod duration;
pub mod hash;
mod job;
pub mod model;
mod opening;
mod order;
mod owed;
mod own_objects;
mod permissions;
mod pod;
mod prepare;
mod quorum;
mod roles;
mod schema;
mod selection;
mod settings;
mod state;
mod upgrades;
mod version;
mod window;

pub use drain_step::drain_start;
pub use duration::go_duration;
pub use job::{OWN_MOUNTS, drain_timeout, job_name, secret_mount, secret_volume, step_images};
pub use opening::opening;
pub use order::{Order, order};
pub use owed::{Move, Owed, owed_move, unread_spec};
pub use own_objects::{is_evidence, is_upgrade_controller, is_warning_of_suc, upgrade_label};
pub use permissions::MOST_NODES;
pub use pod::{kubectl_images, upgrade_pod};
pub use prepare::waiting;
pub use quorum::{Risk, risk};
pub use roles::{unlabelled_servers, wants_servers};
pub use schema::{FieldType, PLAN_SCHEMA};
pub use selection::{Progress, Selected, Selection, usable_selector};
pub use settings::{DEADLINE_MAX, Settings, kubectl_image_variable};
pub use state::{GRACE, PlanState, STOCK_DEADLINE};
pub use upgrades::Upgrades;
pub use version::Versions;
pub use window::{DAYS, Window, WindowFault, time_of_day, time_zone, weekday};
