//! When a Plan's window lets its rollout start.

use jiff::Timestamp;

use crate::model::Plan;
use crate::upgrades::Upgrades;
use crate::window::Window;

/// When SUC may next make a Job of the Plan. A window holds up only a Plan in which no node has a slot.
pub fn opening(facts: &Upgrades, plan: &Plan) -> Option<Timestamp> {
    let Some(window) = Window::of(plan).filter(|_| plan.status.applying.is_empty()) else { return Some(facts.now) };
    let window = window.ok().filter(|_| !plan.is_unrendered("spec.window"))?;
    let opening = window.next_opening(facts.now)?;
    // Asking notes when the answer changes.
    let edge = if opening > facts.now { Some(opening) } else { window.closing(facts.now) };
    _ = edge.map(|edge| facts.has_passed(edge));
    Some(opening)
}
