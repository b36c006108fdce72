//! Rollouts: when each began and ended.

use jiff::{SignedDuration, Timestamp};
use planwatch_engine::model::Plan;
use planwatch_engine::{Aftermath, PlanVerdict, RecordedRollout};

use super::history::whole_seconds;
use super::timeline;

const MOST_ROLLOUTS: usize = 10;

/// Opens, extends and ends rollouts, oldest first.
pub fn update(rollouts: &mut Vec<RecordedRollout>, plan: &Plan, verdict: &PlanVerdict, now: Timestamp) {
    let Some(hash) = plan.hash().filter(|_| verdict.gaps.of_rollout().is_none()) else { return };
    let made_after =
        |moment| verdict.jobs.iter().filter_map(|job| job.created).filter(move |made| Some(*made) > moment);
    if let Some(old) = rollouts.last_mut().filter(|last| last.end.is_none() && last.hash != hash) {
        end(old, made_after(Some(old.start)).min().unwrap_or(now));
    }
    if rollouts.last().is_none_or(|last| last.end.is_some()) {
        // A node that joins later, or is redone, is a rollout of its jobs.
        let ended = rollouts.last().filter(|last| last.hash == hash).and_then(|last| last_second(last, plan));
        rollouts.extend(made_after(ended).min().map(|start| RecordedRollout {
            version: verdict.versions.target.clone().unwrap_or_default(),
            hash: hash.into(),
            from: verdict.versions.outgoing().into_iter().take(3).collect(),
            start,
            ..RecordedRollout::default()
        }));
    }
    if let Some(open) = rollouts.last_mut().filter(|last| last.end.is_none()) {
        timeline::add_visits(open, &verdict.visits, verdict.timing.delay, whole_seconds(now));
        open.nodes_left = verdict.counts.selected - verdict.counts.upgraded;
        // An empty `applying` confirms that the Node cache is not behind the Job cache.
        if open.nodes_left == 0 && plan.status.applying.is_empty() {
            let jobs = verdict.jobs.iter().filter(|job| job.created >= Some(open.start));
            let last = jobs.map(|job| job.finished.unwrap_or(now)).max();
            end(open, last.unwrap_or(now));
        }
    }
    if let Some((last, earlier)) = rollouts.split_last_mut().filter(|(last, _)| last.hash == hash) {
        last.aftermath.clone_from(&verdict.aftermath);
        timeline::add_outages(last, &verdict.outages);
        for old in earlier {
            timeline::condense(old);
            old.aftermath = Aftermath::default();
        }
    }
    rollouts.drain(..rollouts.len().saturating_sub(MOST_ROLLOUTS));
}

/// The last second in which a Job of this ended rollout can have been created. A Plan can be deleted, created again and
/// given a Job within one second.
fn last_second(rollout: &RecordedRollout, plan: &Plan) -> Option<Timestamp> {
    match plan.metadata.creation_timestamp.filter(|created| rollout.start < *created) {
        Some(created) => created.checked_sub(SignedDuration::from_secs(1)).ok(),
        None => rollout.end,
    }
}

pub fn end(rollout: &mut RecordedRollout, at: Timestamp) {
    rollout.end = Timestamp::from_second(at.max(rollout.start).as_second()).ok();
}
