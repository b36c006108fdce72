use jiff::SignedDuration;

use crate::causes::cause::Cause;
use crate::model::{Condition, Event};
use crate::report::finding::Finding;
use crate::rollout::base::Rollout;

pub(super) fn check(rollout: &Rollout) -> Vec<Finding> {
    let plan = rollout.plan;
    let refused = plan.condition("Validated").is_some_and(Condition::is_false);
    if plan.spec.channel.is_empty() || !plan.spec.version.is_empty() || refused {
        return Vec::new();
    }
    let failure = rollout.facts.events_of(&plan.metadata).into_iter().rfind(|event| event.reason == "ResolveFailed");
    let resolved = plan.condition("LatestResolved");
    let finding = |has_version: bool| {
        let evidence = failure.map(|event| &event.message).or(resolved.map(|condition| &condition.message));
        Finding::new(Cause::ChannelFails { channel: plan.spec.channel.clone(), has_version })
            .quoting(evidence.map_or("", |text| text))
    };
    match resolved {
        // A failure leaves a resolved Plan's status alone, so only a later Event shows it.
        Some(last) if last.is_true() => {
            let stands = |event: &&Event| event.time() > last.last_update_time && rollout.facts.goes_on(event);
            failure.filter(stands).map(|_| finding(true)).into_iter().collect()
        }
        None if failure.is_none() && !is_overlooked(rollout) => Vec::new(),
        _ => vec![finding(false).halting()],
    }
}

/// Up to v0.14.2 a failing channel leaves no status and no Event: all that shows is a running SUC that says nothing.
fn is_overlooked(rollout: &Rollout) -> bool {
    let (plan, facts) = (rollout.plan, rollout.facts);
    let old =
        plan.metadata.creation_timestamp.is_some_and(|created| facts.is_older(created, SignedDuration::from_mins(1)));
    let running = facts.upgrade_controllers(plan.namespace()).iter().flatten().any(|suc| suc.status.ready_replicas > 0);
    old && running && plan.status.latest_version.is_empty() && plan.condition("Validated").is_none()
}
