use jiff::SignedDuration;
use planwatch_suc::Window;

use crate::causes::cause::Cause;
use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;
use crate::rollout::base::Rollout;

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let is_judged = !rollout.is_of_one_pool && rollout.has_work();
    let Some(Ok(window)) = Window::of(rollout.plan).filter(|_| is_judged) else { return Vec::new() };
    starts_at_once(rollout, &window).or_else(|| runs_over(rollout, &window)).into_iter().collect()
}

fn starts_at_once(rollout: &Rollout, window: &Window) -> Option<Finding> {
    let (plan, holders) = (rollout.plan, &rollout.plan.status.applying);
    let makes_new_jobs = (plan.unapplied || plan.hash().is_none()) && rollout.jobs.is_empty();
    (makes_new_jobs && !holders.is_empty() && !window.contains(rollout.facts.now)).then(|| {
        Finding::new(Cause::EditStartsAtOnce { holders: holders.clone() }).fix([Fix::advice(Purpose::EditInWindow)])
    })
}

/// A rollout that has not begun is held against a whole window, since nobody knows when its Plan is applied.
fn runs_over<'a>(rollout: &Rollout<'a>, window: &Window) -> Option<Finding> {
    let (facts, has_begun) = (rollout.facts, rollout.has_begun());
    let opening = if has_begun { facts.now } else { window.next_opening(window.closing(facts.now)?)? };
    let closing = window.closing(opening).filter(|closing| *closing > opening)?;
    let earlier = rollout.awaited();
    let total = |own: fn(&Rollout<'a>) -> SignedDuration| {
        // An earlier Plan with another window may be over long before this one opens.
        let along = earlier.iter().filter(|other| !has_begun && other.plan.spec.window == rollout.plan.spec.window);
        along.chain([rollout]).map(own).fold(SignedDuration::ZERO, SignedDuration::saturating_add)
    };
    let overruns = |needed: SignedDuration| match closing.checked_sub(needed) {
        Ok(latest) if has_begun => facts.has_passed(latest),
        latest => latest.ok().is_none_or(|latest| latest < opening),
    };
    let by_delay_alone = overruns(total(|state| state.at_least()));
    if !by_delay_alone && (has_begun || !overruns(total(|other| other.expected().unwrap_or_else(|| other.at_least()))))
    {
        return None;
    }
    Some(Finding::new(Cause::OverrunsWindow { by_delay_alone }).fix([Fix::advice(Purpose::FitInWindow)]))
}
