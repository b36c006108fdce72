//! When a rollout starts and how long it takes: from its window, its delay and its earlier rollouts, never a guess.

use jiff::{RoundMode, SignedDuration, Timestamp, TimestampRound, Unit};
use planwatch_suc::Window;
use planwatch_suc::opening;

use crate::report::forecast::{Start, Timing};
use crate::report::preview::Pace;
use crate::rollout::base::Rollout;

impl Rollout<'_> {
    pub fn expected(&self) -> Option<SignedDuration> {
        self.pace().map(|pace| self.rest(pace.mean_node_seconds, pace))
    }

    /// How long the nodes that are left take, at this many seconds each.
    fn rest(&self, each: i64, pace: Pace) -> SignedDuration {
        SignedDuration::from_secs(each.saturating_add(pace.handover_seconds)).saturating_mul(self.rounds_left())
    }
}

/// With `halted`, SUC starts no Job.
pub(crate) fn timing(rollout: &Rollout, halted: bool) -> Timing {
    let (facts, plan) = (rollout.facts, rollout.plan);
    let is_known = |path: &&str| !plan.is_unrendered(path);
    let is_counted = !facts.nodes.is_empty()
        && ["spec.nodeSelector", "spec.concurrency", "spec.postCompleteDelay"].iter().all(is_known);
    let mut earlier = rollout.awaited();
    earlier.retain(|other| other.has_work());
    let (starts, start) = start(rollout, &earlier).filter(|_| rollout.has_work() && !halted).unzip();
    let expected = rollout.expected().filter(|_| is_counted);
    let typical = rollout.pace().map(|pace| rollout.rest(pace.node_seconds, pace));
    Timing {
        starts: starts.flatten(),
        at_least_seconds: is_counted.then(|| rollout.at_least().as_secs()),
        expected_seconds: expected.map(|expected| expected.as_secs()),
        typical_seconds: typical.filter(|own| Some(own.saturating_mul(2)) < expected).map(|own| own.as_secs()),
        delay: rollout.delay(),
        start: start.unwrap_or_default(),
        after: earlier.last().filter(|_| rollout.has_work()).map(|awaited| awaited.plan.name().into()),
    }
}

fn start<'a>(rollout: &Rollout<'a>, earlier: &[Rollout<'a>]) -> Option<(Option<Timestamp>, Start)> {
    let facts = rollout.facts;
    let openings = earlier.iter().chain([rollout]).map(|own| Some((opening(facts, own.plan)?, own.plan)));
    let (latest, plan) = openings.collect::<Option<Vec<_>>>()?.into_iter().max_by_key(|(opening, _)| *opening)?;
    if latest > facts.now {
        let zone = Window::of(plan)?.ok()?.zone().clone();
        return Some((Some(latest), Start::Window(latest.to_zoned_datetime(zone), latest.duration_since(facts.now))));
    }
    if rollout.has_begun() {
        let own =
            rollout.recorded().last().filter(|past| past.end.is_none() && Some(&*past.hash) == rollout.plan.hash());
        let first_job = rollout.jobs.iter().filter_map(|job| job.metadata.creation_timestamp).min();
        return Some((own.map(|own| own.start).or(first_job), Start::Begun));
    }
    let minute = TimestampRound::new().smallest(Unit::Minute).mode(RoundMode::Floor);
    Some((facts.now.round(minute).ok(), Start::AtOnce))
}
