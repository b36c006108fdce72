//! Rollouts: when each began and ended, and how long its nodes took. The times are the Jobs' own, so a controller that
//! was down meanwhile records the same for as long as they exist.

use std::cmp::Reverse;

use jiff::{SignedDuration, Timestamp};
use planwatch_engine::model::Plan;
use planwatch_engine::{Aftermath, JobReport, NodeTime, PlanVerdict, RecordedRollout};

const MOST_ROLLOUTS: usize = 10;
/// SUC's order is a hash, so the first nodes are a fair sample for the median.
const SAMPLE: usize = 50;
/// How many nodes a rollout that has ended keeps.
const SLOWEST: usize = 10;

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
            end: None,
            nodes_left: 0,
            node_seconds: None,
            nodes: Vec::new(),
            aftermath: Aftermath::default(),
        }));
    }
    if let Some(open) = rollouts.last_mut().filter(|last| last.end.is_none()) {
        let jobs: Vec<&JobReport> = verdict.jobs.iter().filter(|job| job.created >= Some(open.start)).collect();
        time_nodes(open, &jobs);
        open.nodes_left = verdict.counts.selected - verdict.counts.upgraded;
        // An empty `applying` confirms that the Node cache is not behind the Job cache.
        if open.nodes_left == 0 && plan.status.applying.is_empty() {
            let last = jobs.iter().map(|job| job.finished.unwrap_or(now)).max();
            end(open, last.unwrap_or(now));
        }
    }
    if let Some((last, earlier)) = rollouts.split_last_mut().filter(|(last, _)| last.hash == hash) {
        last.aftermath.clone_from(&verdict.aftermath);
        for old in earlier {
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

fn time_nodes(rollout: &mut RecordedRollout, jobs: &[&JobReport]) {
    let nodes = &mut rollout.nodes;
    let is_sampling = nodes.len() < SAMPLE;
    let is_new = |job: &&&JobReport| nodes.iter().all(|timed| timed.node != job.node);
    let times =
        jobs.iter().filter(is_new).filter_map(|job| Some(NodeTime { node: job.node.clone(), seconds: job.seconds? }));
    nodes.extend(times.collect::<Vec<_>>());
    nodes.sort_by_key(|timed| Reverse(timed.seconds));
    if is_sampling {
        rollout.node_seconds = nodes.get(nodes.len().saturating_sub(1) / 2).map(|timed| timed.seconds);
    }
    nodes.truncate(SAMPLE);
}

pub fn end(rollout: &mut RecordedRollout, at: Timestamp) {
    rollout.end = Timestamp::from_second(at.max(rollout.start).as_second()).ok();
    rollout.nodes.truncate(SLOWEST);
}
