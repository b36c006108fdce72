//! The timeline of a Plan's last rollout, with the incidents since its start. Earlier ones are often months apart.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use jiff::Timestamp;
use planwatch_engine::stored::Incident;
use planwatch_engine::{RecordedOutage, Severity, Visit, text};

use super::lanes::{Bar, Chart, Lane, Tone, tick_of_seconds};
use crate::render::history::some;
use crate::timeline::{PlanHistory, lasted};

/// Seconds since the axis began.
#[derive(Clone, Copy)]
struct Axis {
    origin: i64,
    /// What is still going on is drawn up to here.
    end: Timestamp,
}

impl Axis {
    fn bar(self, tone: Tone, start: Timestamp, end: Option<Timestamp>) -> Bar {
        let at = |time: Timestamp| (time.min(self.end).as_second() - self.origin).max(0);
        tone.bar(at(start), at(end.unwrap_or(self.end)))
    }
}

pub fn chart(plan: &PlanHistory) -> Option<Chart> {
    let last = &plan.rollouts.last()?.entry;
    let incidents = plan.incidents.iter().map(|item| &item.entry);
    let incidents: Vec<&Incident> = incidents
        .filter(|own| own.resolved.is_none_or(|end| end >= last.start))
        .filter(|own| last.end.is_none_or(|end| own.start().duration_since(end).as_hours() < 1))
        .collect();
    // What has been open since a rollout ended would squeeze that rollout out of the picture.
    let ends =
        last.outages.iter().map(|own| own.end.unwrap_or(own.start)).chain(incidents.iter().map(|own| own.start()));
    let end =
        ends.chain(last.timeline.iter().filter_map(|visit| visit.end)).chain([last.end.unwrap_or(plan.now)]).max()?;
    let tick = tick_of_seconds(end.as_second() - last.start.as_second());
    let axis = Axis { origin: last.start.as_second() / tick * tick, end };
    let format = match tick {
        ..60 => "%H:%M:%S",
        60..10_800 => "%H:%M",
        _ => "%m-%d %H:%M",
    };
    let zone = |at| if at == 0 && tick >= 60 { " UTC" } else { "" };
    let label = |at| Timestamp::from_second(axis.origin + at).map(|time| time.strftime(format).to_string() + zone(at));
    let chart = Chart::new((end.as_second() - axis.origin).max(1), tick, |at| label(at).unwrap_or_default());

    let slow = last.node_seconds.map_or(i64::MAX, |median| median.saturating_mul(2));
    let nodes = last.timeline.iter().map(|visit| node(axis, visit, last.end, slow));
    let whole = Lane {
        name: last.version.clone(),
        bars: vec![axis.bar(Tone::Upgrade, last.start, last.end)],
        ..Lane::default()
    };
    let chart = chart
        .with("Incidents", incidents.iter().map(|own| incident(axis, own, plan.now)).collect())
        .with("Workloads", workloads(axis, &last.outages, plan.now));
    Some(if last.timeline.is_empty() { chart.with("Rollout", vec![whole]) } else { chart.nodes(nodes.collect()) })
}

/// `cut_short` is when the rollout ended. A node that took more than `slow` seconds stands out.
fn node(axis: Axis, visit: &Visit, cut_short: Option<Timestamp>, slow: i64) -> Lane {
    let (end, name) = (visit.end.or(cut_short), visit.node.clone());
    let began = visit.cordoned.or(visit.released).or(visit.end.map(|_| visit.start));
    let mut bars = vec![axis.bar(Tone::Waiting, visit.start, began.or(end))];
    if let Some(began) = began {
        let upgrading = visit.drained.or((!visit.drains).then_some(began));
        bars.extend(visit.drains.then(|| axis.bar(Tone::Drain, began, upgrading.or(end))));
        bars.extend(upgrading.map(|since| axis.bar(Tone::Upgrade, since, visit.upgraded.or(end))));
    }
    bars.extend(visit.cordoned.map(|since| axis.bar(Tone::Cordoned, since, end)));
    bars.retain(|bar| bar.tone != Tone::Waiting || bar.start < bar.end);
    let label = visit.seconds().map_or("not finished".into(), text::exact_duration);
    Lane { name, bars, label, is_quiet: visit.seconds().is_some_and(|seconds| seconds <= slow) }
}

fn incident(axis: Axis, incident: &Incident, now: Timestamp) -> Lane {
    let tone = if incident.severity == Some(Severity::Warning) { Tone::Warning } else { Tone::Error };
    let length = text::exact_duration(lasted(incident.start(), incident.resolved, now));
    let length = if incident.resolved.is_some() { length } else { length + " so far" };
    let nodes = some(&incident.nodes, incident.omitted_nodes, 1);
    Lane {
        name: incident.reason.clone(),
        bars: vec![axis.bar(tone, incident.start(), incident.resolved)],
        label: if nodes.is_empty() { length } else { format!("{length}, on {nodes}") },
        is_quiet: false,
    }
}

/// The one that was down for longest comes first.
fn workloads(axis: Axis, outages: &[RecordedOutage], now: Timestamp) -> Vec<Lane> {
    let mut by_name: BTreeMap<&str, Vec<&RecordedOutage>> = BTreeMap::new();
    for outage in outages {
        by_name.entry(&outage.workload).or_default().push(outage);
    }
    let total = |outages: &[&RecordedOutage]| outages.iter().map(|own| lasted(own.start, own.end, now)).sum::<i64>();
    let mut workloads = Vec::from_iter(by_name);
    workloads.sort_by_key(|(_, outages)| Reverse(total(outages)));
    let lane = |(name, outages): (&str, Vec<&RecordedOutage>)| {
        let so_far = if outages.iter().any(|own| own.end.is_none()) { " so far" } else { "" };
        let times = if outages.len() > 1 { format!(", in {} outages", outages.len()) } else { String::new() };
        Lane {
            name: name.into(),
            bars: outages.iter().map(|own| axis.bar(Tone::Down, own.start, own.end)).collect(),
            label: format!("down for {}{so_far}{times}", text::exact_duration(total(&outages))),
            is_quiet: false,
        }
    };
    workloads.into_iter().map(lane).collect()
}
