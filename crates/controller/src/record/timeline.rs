//! A rollout's timeline: each node's turn, and the outages. The times are those of the Jobs and the pods, so a
//! controller that was down meanwhile records the same for as long as those exist.

use std::cmp::Reverse;

use jiff::{SignedDuration, Timestamp};
use planwatch_engine::{NodeTime, RecordedOutage, RecordedRollout, Visit};

const MOST_OUTAGES: usize = 200;
/// How many nodes are listed as the slowest, and how many outages an earlier rollout keeps.
const WORST: usize = 10;

fn earliest(a: Option<Timestamp>, b: Option<Timestamp>) -> Option<Timestamp> {
    a.into_iter().chain(b).min()
}

/// A retry continues its node's turn. `delay` is the Plan's `postCompleteDelay`.
pub fn add_visits(rollout: &mut RecordedRollout, visits: &[Visit], delay: SignedDuration, now: Timestamp) {
    let timeline = &mut rollout.timeline;
    for seen in visits.iter().filter(|seen| seen.start >= rollout.start) {
        let Some(known) = timeline.iter_mut().find(|known| known.node == seen.node) else {
            timeline.push(seen.clone());
            continue;
        };
        // SUC uncordons the node when its Job succeeds, or later if SUC is down then.
        let awaited_uncordon = known.upgraded.is_some();
        known.end = known.end.or(seen.end.map(|end| if awaited_uncordon { now.max(end) } else { end }));
        known.start = known.start.min(seen.start);
        known.released = earliest(known.released, seen.released);
        known.cordoned = earliest(known.cordoned, seen.cordoned);
        known.drained = earliest(known.drained, seen.drained);
        known.upgraded = known.upgraded.or(seen.upgraded);
    }
    timeline.sort_by(|a, b| (a.start, &a.node).cmp(&(b.start, &b.node)));

    let times =
        timeline.iter().filter_map(|visit| Some(NodeTime { node: visit.node.clone(), seconds: visit.seconds()? }));
    let new: Vec<NodeTime> = times.filter(|new| rollout.nodes.iter().all(|old| old.node != new.node)).collect();
    rollout.nodes.extend(new);
    rollout.nodes.sort_by(|a, b| (Reverse(a.seconds), &a.node).cmp(&(Reverse(b.seconds), &b.node)));
    rollout.nodes.truncate(WORST);

    // Past the cap, a node stays only until its turn is over.
    let mut places = 0..;
    timeline.retain(|visit| places.next() < Some(RecordedRollout::MOST_VISITS) || visit.end.is_none());
    average(rollout, delay);
}

fn average(rollout: &mut RecordedRollout, delay: SignedDuration) {
    let visits = &rollout.timeline[..rollout.timeline.len().min(RecordedRollout::MOST_VISITS)];
    let seconds: Vec<i64> = visits.iter().filter_map(Visit::seconds).collect();
    let Some(mean) = i64::try_from(seconds.len()).ok().and_then(|count| seconds.iter().sum::<i64>().checked_div(count))
    else {
        return;
    };
    (rollout.node_seconds, rollout.mean_node_seconds) = (median(seconds), Some(mean));
    let drain = |visit: &Visit| Some(visit.drained?.duration_since(visit.cordoned?).as_secs().max(0));
    rollout.drain_seconds = median(visits.iter().filter_map(drain).collect());

    // The slot that one node frees goes to the next, so the ends pair off with the starts after the first round.
    let mut ends: Vec<Timestamp> = visits.iter().filter_map(|visit| visit.end).collect();
    ends.sort_unstable();
    let later = visits.iter().filter(|visit| ends.first().is_some_and(|first| visit.start >= *first));
    let gaps = later.zip(&ends).map(|(next, end)| next.start.duration_since(*end).saturating_sub(delay));
    rollout.handover_seconds = median(gaps.map(|gap| gap.as_secs().max(0)).collect());
}

fn median(mut values: Vec<i64>) -> Option<i64> {
    values.sort_unstable();
    values.get(values.len() / 2).copied()
}

/// An outage that has ended stays as it was first seen, since a pod's time of readiness changes with each restart.
pub fn add_outages(rollout: &mut RecordedRollout, outages: &[RecordedOutage]) {
    for seen in outages.iter().filter(|seen| seen.start >= rollout.start) {
        let is_same = |known: &&mut RecordedOutage| {
            (&known.workload, &known.kind) == (&seen.workload, &seen.kind)
                && known.end.is_none_or(|end| seen.start < end || seen.start == known.start)
        };
        match rollout.outages.iter_mut().find(is_same) {
            Some(known) => known.end = known.end.or(seen.end),
            None => rollout.outages.push(seen.clone()),
        }
    }
    // The pods show a dropped outage again at each look, so the counts cannot be added up.
    rollout.omitted_outages = rollout.omitted_outages.max(keep_longest(&mut rollout.outages, MOST_OUTAGES));
}

/// Once another rollout has begun, only the worst of this one is kept.
pub fn condense(rollout: &mut RecordedRollout) {
    rollout.timeline = Vec::new();
    rollout.omitted_outages = rollout.omitted_outages.saturating_add(keep_longest(&mut rollout.outages, WORST));
}

/// Leaves them in the order in which they began, and returns how many it dropped.
fn keep_longest(outages: &mut Vec<RecordedOutage>, most: usize) -> usize {
    let dropped = outages.len().saturating_sub(most);
    outages.sort_by_key(|own| Reverse(own.end.map_or(SignedDuration::MAX, |end| end.duration_since(own.start))));
    outages.truncate(most);
    outages.sort_by(|a, b| (a.start, &a.workload).cmp(&(b.start, &b.workload)));
    dropped
}
