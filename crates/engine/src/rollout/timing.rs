//! When a rollout starts and how long it takes: from its window, its delay and its earlier rollouts, never a guess.

use jiff::{RoundMode, SignedDuration, Timestamp, TimestampRound, Unit, ZonedDateTime};
use serde::Serialize;

use super::Rollout;
use super::duration::go_duration;
use super::window::Window;
use crate::facts::Facts;
use crate::model::Plan;
use crate::{Progress, RecordedRollout};

/// The durations are those of the Plan's own nodes that are left. `None` is "could not tell".
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Timing {
    /// Also `None` if no node is left, or no Job will start.
    pub starts: Option<Timestamp>,
    /// What `postCompleteDelay` alone adds up to.
    pub at_least_seconds: Option<i64>,
    /// Going by the last rollout that the PlanReport has timed.
    pub expected_seconds: Option<i64>,
    #[serde(skip)]
    pub start: Start,
    /// The Plan that it waits for in `prepare`, while that has nodes left.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Start {
    #[default]
    Unknown,
    Begun,
    AtOnce,
    /// In the window's own zone, and how far off that is.
    Window(ZonedDateTime, SignedDuration),
}

/// When SUC may next make a Job of the Plan. A window holds up only a Plan in which no node has a slot.
pub(crate) fn opening(facts: &Facts, plan: &Plan) -> Option<Timestamp> {
    let Some(window) = Window::of(plan).filter(|_| plan.status.applying.is_empty()) else { return Some(facts.now) };
    let window = window.ok().filter(|_| !plan.is_unrendered("spec.window"))?;
    let opening = window.next_opening(facts.now)?;
    // Asking notes when the answer changes.
    let edge = if opening > facts.now { Some(opening) } else { window.closing(facts.now) };
    _ = edge.map(|edge| facts.has_passed(edge));
    Some(opening)
}

impl<'a> Rollout<'a> {
    pub fn delay(&self) -> SignedDuration {
        go_duration(&self.plan.spec.post_complete_delay).unwrap_or_default().max(SignedDuration::ZERO)
    }

    /// How many times SUC must fill its slots for this many nodes.
    pub fn rounds(&self, nodes: usize) -> i32 {
        let slots = usize::try_from(self.plan.spec.concurrency).unwrap_or(0).max(1);
        i32::try_from(nodes.div_ceil(slots)).unwrap_or(i32::MAX)
    }

    /// The same for the nodes whose Job has yet to succeed.
    pub fn rounds_left(&self) -> i32 {
        let is_through = |name| self.jobs_by_node.get(name).is_some_and(|job| job.succeeded());
        self.rounds(self.remaining().filter(|node| !is_through(node.name())).count())
    }

    pub fn at_least(&self) -> SignedDuration {
        self.delay().saturating_mul(self.rounds_left())
    }

    pub fn expected(&self) -> Option<SignedDuration> {
        let each = self.recorded().iter().rev().find_map(|past| past.node_seconds).filter(|seconds| *seconds >= 0)?;
        Some(SignedDuration::from_secs(each).saturating_add(self.delay()).saturating_mul(self.rounds_left()))
    }

    fn recorded(&self) -> &'a [RecordedRollout] {
        self.facts.last_report_of(self.plan).map_or(&[], |report| &report.status.rollouts)
    }

    /// Whether SUC has a node in hand for this version.
    pub fn has_begun(&self) -> bool {
        let is_served = !self.jobs.is_empty() || (self.plan.hash().is_some() && !self.plan.unapplied);
        is_served && self.nodes().any(|node| node.progress == Progress::Applying)
    }
}

/// With `halted`, SUC starts no Job.
pub(crate) fn timing(rollout: &Rollout, halted: bool) -> Timing {
    let (facts, plan) = (rollout.facts, rollout.plan);
    let is_known = |path: &&str| !plan.is_unrendered(path);
    let is_counted = !facts.nodes.is_empty()
        && ["spec.nodeSelector", "spec.concurrency", "spec.postCompleteDelay"].iter().all(is_known);
    let mut earlier = rollout.awaited();
    earlier.retain(Rollout::has_work);
    let (starts, start) = start(rollout, &earlier).filter(|_| rollout.has_work() && !halted).unzip();
    Timing {
        starts: starts.flatten(),
        at_least_seconds: is_counted.then(|| rollout.at_least().as_secs()),
        expected_seconds: rollout.expected().filter(|_| is_counted).map(|expected| expected.as_secs()),
        start: start.unwrap_or_default(),
        after: earlier.last().filter(|_| rollout.has_work()).map(|awaited| awaited.plan.name().into()),
    }
}

fn start(rollout: &Rollout, earlier: &[Rollout]) -> Option<(Option<Timestamp>, Start)> {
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
