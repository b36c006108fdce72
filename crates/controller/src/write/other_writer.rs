//! What to do when someone else changes planwatch's conditions, such as a second process during a rolling update.

use std::time::{Duration, Instant};

use planwatch_engine::model::Plan;
use planwatch_source::Cache;

use super::retry::Retry;
use crate::record::Conditions;

/// How long this process' watches get to bring the change that the other writer has seen.
const CATCH_UP: Duration = Duration::from_secs(1);
/// The pause between rewrites at which it is no longer chance.
const FIGHT: Duration = Duration::from_secs(1);

/// The story of one pair of verdicts. It starts over when they change.
#[derive(Default)]
pub struct OtherWriter {
    desired: Option<Conditions>,
    were_on_plan: bool,
    contradicted: Option<Instant>,
    /// A relist was requested, so the current verdicts do not come from a lagging watch.
    relisted: bool,
    written: bool,
    warned: bool,
    /// Before the same conditions are written again. Without it two writers would take turns at full speed.
    pub pause: Retry,
}

impl OtherWriter {
    /// False while the other writer may be the one who is right.
    pub fn allows(&mut self, cache: &Cache, plan: &Plan, desired: &Conditions) -> bool {
        if self.desired.as_ref() != Some(desired) {
            *self = Self { desired: Some(desired.clone()), ..Self::default() };
        }
        self.were_on_plan |= desired.are_on(plan);
        if self.relisted || !self.were_on_plan || !desired.are_contradicted_on(plan) {
            self.contradicted = None;
            return true;
        }
        if self.contradicted.get_or_insert_with(Instant::now).elapsed() >= CATCH_UP {
            tracing::info!(plan = %plan.metadata.key(), "another writer disagrees; listing the cluster again");
            cache.relist();
            self.relisted = true;
        }
        false
    }

    pub fn wrote(&mut self, plan: &Plan) {
        if std::mem::replace(&mut self.written, true) && self.pause.0.lengthen() >= FIGHT && !self.warned {
            tracing::warn!(plan = %plan.metadata.key(), "another writer keeps undoing the conditions; backing off");
            self.warned = true;
        }
    }

    pub fn is_waiting(&self) -> bool {
        self.contradicted.is_some() || !self.pause.is_due()
    }
}
