//! Whether SUC has seen a Plan's latest edit. A Plan's status has no observedGeneration, so that takes other evidence.

use jiff::{SignedDuration, Timestamp};
use planwatch_cluster::Release;
use planwatch_suc::{PlanState, unread_spec};

use crate::model::{Condition, Event, Plan};
use crate::report::standing::{Lag, Uptake};

/// How long a running SUC gets to act on an edit that may leave no trace in the Plan's status.
const REACTION: SignedDuration = SignedDuration::from_secs(10);
/// For this long after `LatestResolved` was last updated, a stock SUC asks no channel, not even a new one.
const POLL: SignedDuration = SignedDuration::from_mins(15);
/// SUC renews the Event of a failure that goes on within this time.
const RENEWAL: SignedDuration = SignedDuration::from_mins(10);

pub(crate) fn uptake(rollout: &PlanState) -> Uptake {
    let (plan, facts) = (rollout.plan, rollout.facts);
    if let Some(why) = behind(plan) {
        return Uptake::Behind(why);
    }
    let is_pinned = !plan.spec.version.is_empty();
    if is_pinned && plan.expected_hash().is_some_and(|expected| expected == plan.status.latest_hash) {
        return Uptake::Confirmed;
    }
    // The earliest moment at which SUC acts on the edit.
    let mut due = plan.edited_at();
    let asked = plan.condition("LatestResolved").and_then(|resolved| resolved.last_update_time);
    if let Some(asked) = asked.filter(|asked| !is_pinned && Some(*asked) < due) {
        due = due.max(asked.checked_add(POLL).ok());
        if due.is_some_and(|due| !facts.has_passed(due)) {
            return Uptake::Awaited(Lag::NextPoll);
        }
    }
    if let Some(failure) = recent_failure(rollout, due) {
        return Uptake::Awaited(Lag::Failing(failure.message.clone()));
    }
    if last_move(plan).is_some_and(|moved| Some(moved) >= due) {
        Uptake::Confirmed
    } else if due.is_some_and(|due| !facts.is_older(due, REACTION)) {
        Uptake::Awaited(Lag::Reaction)
    } else if is_suc_running(rollout, due) {
        Uptake::Assumed
    } else {
        Uptake::NoSignOfSuc
    }
}

/// What in the status proves that SUC has not processed the present spec.
fn behind(plan: &Plan) -> Option<Lag> {
    if ["Validated", "LatestResolved"].iter().any(|kind| plan.condition(kind).is_some_and(Condition::is_false)) {
        return Some(Lag::NotAccepted);
    }
    let was_pinned = plan.condition("LatestResolved").is_some_and(|resolved| resolved.reason == "Version");
    let resolved = Release::parse(&plan.status.latest_version).map(|release| release.minor());
    let is_of_another_channel = plan.minor_of_channel().zip(resolved).is_some_and(|(named, own)| named != own);
    let is_unasked = plan.spec.version.is_empty() && (was_pinned || is_of_another_channel);
    unread_spec(plan).map(|unread| Lag::Owes(unread.what)).or(is_unasked.then_some(Lag::ChannelNotAsked))
}

/// When SUC last changed one of the Plan's conditions.
fn last_move(plan: &Plan) -> Option<Timestamp> {
    let of_suc = plan.status.conditions.iter().filter(|condition| Plan::SUC_CONDITIONS.contains(&&*condition.kind));
    of_suc.filter_map(|suc| suc.last_update_time).max()
}

/// A channel that fails, or a Secret that is missing, leaves the old status in place. Only an Event shows it.
fn recent_failure<'a>(rollout: &PlanState<'a>, since: Option<Timestamp>) -> Option<&'a Event> {
    let (plan, facts) = (rollout.plan, rollout.facts);
    let is_recent =
        |time: Timestamp| Some(time) >= since && Some(time) > last_move(plan) && !facts.is_older(time, RENEWAL);
    let mut events = facts.events_of(&plan.metadata).into_iter();
    events.rfind(|event| {
        matches!(&*event.reason, "ResolveFailed" | "ValidateFailed") && event.time().is_some_and(is_recent)
    })
}

/// Whether SUC has moved another Plan since then, or else has a ready pod.
fn is_suc_running(rollout: &PlanState, since: Option<Timestamp>) -> bool {
    let (facts, namespace) = (rollout.facts, rollout.plan.namespace());
    let has_moved = facts.plans_in(namespace).filter_map(last_move).any(|moved| Some(moved) > since);
    let controllers = facts.upgrade_controllers(namespace).unwrap_or_default();
    has_moved || controllers.iter().any(|controller| controller.status.ready_replicas > 0)
}
