//! A rollout's versions and times, in words.

use std::collections::BTreeMap;

use jiff::Timestamp;
use planwatch_engine::{JobReport, PlanVerdict, Report, Start, Timing, Versions, text};

/// `v1.33.5+k3s1 → v1.34.3+k3s1`, or as much of that as is known.
pub fn versions(versions: &Versions) -> String {
    step(&versions.outgoing(), versions.target.as_deref())
}

fn step(from: &[String], to: Option<&str>) -> String {
    match (text::some(from, 2), to) {
        (from, Some(to)) if from.is_empty() => to.into(),
        (from, Some(to)) => format!("{from} → {to}"),
        (from, None) if from.is_empty() => String::new(),
        (from, None) => format!("{from} → a version that is not known yet"),
    }
}

fn start(timing: &Timing) -> Option<String> {
    match &timing.start {
        Start::Unknown | Start::Begun => None,
        Start::AtOnce => Some("starts at once".into()),
        Start::Window(opening, wait) => Some(format!(
            "starts {} {}, in {}",
            opening.strftime("%a %H:%M"),
            opening.time_zone().iana_name().unwrap_or("UTC"),
            text::duration(wait.as_secs())
        )),
    }
}

/// When it starts and how long it takes, as far as either is known. One that waits starts when the other Plan ends.
pub fn times(plan: &PlanVerdict) -> Vec<String> {
    let timing = &plan.timing;
    let start = start(timing).filter(|_| timing.after.is_none() || timing.start != Start::AtOnce);
    start.into_iter().chain(length(plan)).collect()
}

/// How long the nodes that are left will take.
pub fn length(plan: &PlanVerdict) -> Option<String> {
    let timing = &plan.timing;
    let more = if timing.start == Start::Begun { " more" } else { "" };
    match (timing.expected_seconds, timing.at_least_seconds) {
        _ if timing.start == Start::Unknown || plan.counts.blocked > 0 => None,
        (Some(expected @ 1..), _) => {
            let typical =
                timing.typical_seconds.map(|own| format!(" ({} without its slowest nodes)", text::duration(own)));
            Some(format!(
                "about {}{more}, going by the last rollout{}",
                text::duration(expected),
                typical.unwrap_or_default()
            ))
        }
        (_, Some(least @ 1..)) => Some(format!("at least {}{more}, for postCompleteDelay", text::duration(least))),
        _ => None,
    }
}

/// The line under a Plan's headline.
pub fn summary(plan: &PlanVerdict) -> String {
    let after = plan.timing.after.iter().map(|other| format!("after {other}"));
    let parts = [versions(&plan.versions)].into_iter().chain(after).chain(times(plan));
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("; ")
}

/// What the files set off: one line for the Plans that make the same step at the same time.
pub fn new_rollouts(report: &Report) -> Vec<String> {
    let plans: BTreeMap<String, &PlanVerdict> =
        report.plans.iter().map(|plan| (plan.key().to_string(), plan)).collect();
    let mut totals: BTreeMap<_, (usize, usize)> = BTreeMap::new();
    for change in report.changes.iter().flatten() {
        let Some((new, plan)) = change.rollout.as_ref().zip(change.plan.as_ref().and_then(|key| plans.get(key))) else {
            continue;
        };
        let when = match plan.timing.start {
            Start::Begun => "in the rollout that is under way".into(),
            _ => start(&plan.timing).unwrap_or_else(|| "but no start can be foreseen".into()),
        };
        // A variable or a channel may stand for the version that the nodes have.
        let may_stay = new.to.is_none() && !change.created && plan.timing.start != Start::Unknown;
        let when = if may_stay { when + ", unless the version turns out the same" } else { when };
        let is_sure = !may_stay && plan.timing.start != Start::Unknown;
        let total = totals.entry((step(&new.from, new.to.as_deref()), when, new.restarts, is_sure)).or_default();
        *total = (total.0 + new.nodes, total.1 + new.drained);
    }
    let lines = totals.into_iter().map(|((step, when, restarts, is_sure), (nodes, drained))| {
        let verb = match (restarts, nodes) {
            (true, _) if !is_sure => "would restart",
            (false, _) if !is_sure => "would run the upgrade",
            (true, 1) => "restarts",
            (true, _) => "restart",
            (false, 1) => "runs the upgrade",
            (false, _) => "run the upgrade",
        };
        let drained = match drained {
            0 if !is_sure => "none drained".into(),
            many if !is_sure => format!("{many} drained"),
            0 => "none is drained".into(),
            1 => "1 is drained".into(),
            many => format!("{many} are drained"),
        };
        let step = if step.is_empty() { step } else { step + ": " };
        format!("{step}{} {verb}, {drained}, {when}", text::count(nodes, "node"))
    });
    lines.collect()
}

/// A clause on the Job's deadline, if it has one that is still ahead.
pub fn time_left(job: &JobReport, now: Timestamp) -> String {
    let left = job.deadline.map(|deadline| deadline.duration_since(now).as_secs()).filter(|left| *left >= 0);
    left.map(|left| format!("; {} left before the Job's deadline", text::duration(left))).unwrap_or_default()
}
