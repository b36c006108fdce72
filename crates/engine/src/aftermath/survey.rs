//! One look at all that a rollout has touched, and what the next look must remember of it.

use jiff::SignedDuration;
use planwatch_cluster::{Kind, Scope, Unknown};
use planwatch_suc::{GRACE, Progress, Selected};

use crate::aftermath::addons::installs;
use crate::aftermath::found::{Setback, Survey};
use crate::aftermath::nodes::went_down_in_upgrade;
use crate::aftermath::outages::outages;
use crate::aftermath::span::Span;
use crate::aftermath::workloads::{broken_before, setbacks};
use crate::report::past::Aftermath;
use crate::rollout::base::Rollout;

/// For how long after its end a rollout is looked at, unless something is known to be down.
const LOOK_BACK: SignedDuration = SignedDuration::from_hours(24);
/// How many names each remembered list holds.
const MOST_REMEMBERED: usize = 200;

impl<'a> Rollout<'a> {
    /// What has become of the workloads and charts that it touched.
    pub fn survey(&self) -> &Survey<'a> {
        self.survey.get_or_init(|| Survey::new(self))
    }
}

impl<'a> Survey<'a> {
    fn new(rollout: &Rollout<'a>) -> Self {
        let Some(span) = rollout.span().filter(|_| !rollout.trial) else { return Self::default() };
        let facts = rollout.facts;
        let mut memory = span.recorded.map(|own| own.aftermath.clone()).unwrap_or_default();
        let down = rollout.nodes().filter(|node| went_down_in_upgrade(rollout, *node));
        memory.nodes_down = down.take(MOST_REMEMBERED).map(|node| node.name().into()).collect();

        let has_ended = |age| span.end.is_some_and(|end| facts.is_older(end, age));
        let is_clear = |memory: &Aftermath| memory.workloads_down.is_empty() && memory.charts_down.is_empty();
        memory.is_settled &= has_ended(GRACE);
        if memory.is_settled || (is_clear(&memory) && has_ended(LOOK_BACK)) {
            return Self { memory, ..Self::default() };
        }
        if let Err(unknown) = facts.all(Kind::Pod, Scope::Cluster) {
            rollout.unknowns.add(Unknown::new("WorkloadRegressed, AddonFailed", &unknown.why));
            return Self { memory, gap: Some(unknown.why), ..Self::default() };
        }
        note_the_start(rollout, span, &mut memory);
        let (setbacks, installs) = (setbacks(rollout, span, &memory), installs(rollout, span, &memory.charts_down));
        // What has been down for long stays blamed, even when its pods are replaced or flap.
        let has_lasted = |since| facts.is_older(since, GRACE);
        let lasting =
            setbacks.iter().filter(|own| has_lasted(own.since) || memory.workloads_down.contains(&own.name()));
        memory.workloads_down = lasting.take(MOST_REMEMBERED).map(Setback::name).collect();
        let lasting = installs
            .iter()
            .filter(|own| has_lasted(own.since) || memory.charts_down.iter().any(|chart| chart == own.chart));
        memory.charts_down = lasting.take(MOST_REMEMBERED).map(|own| own.chart.into()).collect();
        let is_alone = facts.plans().all(|plan| plan.status.applying.is_empty());
        memory.is_settled =
            has_ended(GRACE) && is_alone && setbacks.is_empty() && installs.is_empty() && !facts.is_draft();
        let outages = facts.policy.timeline.then(|| outages(rollout, span, &memory.unready_before, &setbacks));
        Self { setbacks, installs, gap: None, memory, outages: outages.unwrap_or_default() }
    }
}

/// An eviction destroys the evidence that a pod was broken already.
fn note_the_start(rollout: &Rollout, span: Span, memory: &mut Aftermath) {
    let is_untouched =
        |node: Selected| node.progress == Progress::Pending || !(node.is_upgraded() || node.spec.unschedulable);
    memory.is_watched_from_start |= rollout.nodes().all(is_untouched);
    let mut broken = broken_before(rollout, span);
    broken.extend(std::mem::take(&mut memory.unready_before));
    memory.is_watched_from_start &= broken.len() <= MOST_REMEMBERED;
    memory.unready_before = broken.into_iter().take(MOST_REMEMBERED).collect();
}
