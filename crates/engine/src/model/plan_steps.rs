//! What the steps of a Plan's Jobs do to a node.

use super::Plan;

impl Plan {
    /// Whether its Jobs cordon their nodes. A drain begins with a cordon.
    pub fn cordons(&self) -> bool {
        self.spec.cordon || self.spec.drain.is_some()
    }
}
