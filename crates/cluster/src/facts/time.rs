//! The time. Asking whether a moment has passed also notes when the answer changes.

use jiff::{SignedDuration, Timestamp};

use crate::facts::base::Facts;

impl Facts<'_> {
    pub fn has_passed(&self, moment: Timestamp) -> bool {
        if moment >= self.now {
            self.asked.valid_until.set(Some(self.asked.valid_until.get().map_or(moment, |until| until.min(moment))));
        }
        moment < self.now
    }

    pub fn is_older(&self, since: Timestamp, age: SignedDuration) -> bool {
        since.checked_add(age).is_ok_and(|moment| self.has_passed(moment))
    }

    /// When the first answer about the time changes.
    pub fn valid_until(&self) -> Option<Timestamp> {
        self.asked.valid_until.get()
    }
}
