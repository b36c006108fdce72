//! When a rollout starts and how long it takes: from its window, its delay and its earlier rollouts, never a guess.

use jiff::{RoundMode, SignedDuration, Timestamp, TimestampRound, Unit};
use planwatch_suc::Window;
use planwatch_suc::opening;

use crate::report::forecast::{Start, Timing};
use crate::report::past::RecordedRollout;
use crate::rollout::base::Rollout;

impl<'a> Rollout<'a> {
    pub fn expected(&self) -> Option<SignedDuration> {
        let each = self.recorded().iter().rev().find_map(|past| past.node_seconds).filter(|seconds| *seconds >= 0)?;
        Some(SignedDuration::from_secs(each).saturating_add(self.delay()).saturating_mul(self.rounds_left()))
    }

    fn recorded(&self) -> &'a [RecordedRollout] {
        self.facts.last_report_of(self.plan).map_or(&[], |report| &report.status.rollouts)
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
    Timing {
        starts: starts.flatten(),
        at_least_seconds: is_counted.then(|| rollout.at_least().as_secs()),
        expected_seconds: rollout.expected().filter(|_| is_counted).map(|expected| expected.as_secs()),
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
