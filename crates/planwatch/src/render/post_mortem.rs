//! `history` as a post-mortem. It gives no line of a log, because one may hold a secret.

use jiff::Timestamp;
use planwatch_engine::stored::Incident;
use planwatch_engine::{RecordedOutage, RecordedRollout, Versions, Visit, text};

use super::chart::recorded;
use super::document::Block;
use super::history::{headline, outcome, some, span, time};
use super::page::Page;
use super::rollout::versions;
use crate::timeline::{History, Timed, lasted};

pub fn post_mortem(history: &History) -> Vec<Block> {
    let mut blocks = vec![Block::Heading(1, "Post-mortem", String::new())];
    for plan in &history.plans {
        blocks.push(Block::Heading(2, "Plan", format!("{}/{}", plan.namespace, plan.name)));
        let deletions = text::list(plan.deletions.iter().map(|deletion| format!("{} UTC", time(deletion.deleted))));
        blocks.push(Block::Facts(vec![("Summary", headline(plan)), ("Deleted", deletions)]));
        blocks.extend(recorded::chart(plan).map(Block::Chart));
        let is_deletion = |end: Option<Timestamp>| plan.deletions.iter().any(|deletion| Some(deletion.deleted) == end);
        let rollouts =
            plan.rollouts.iter().map(|item| (item.entry.start, rollout(item, is_deletion(item.entry.end), plan.now)));
        let incidents =
            plan.incidents.iter().map(|item| (item.entry.start(), incident(item, is_deletion(item.entry.resolved))));
        let mut entries: Vec<_> = rollouts.chain(incidents).collect();
        entries.sort_by_key(|(start, _)| *start);
        blocks.extend(entries.into_iter().flat_map(|(_, entry)| entry));
        let last = plan.rollouts.last().filter(|last| !last.entry.timeline.is_empty());
        blocks.extend(last.into_iter().flat_map(|last| nodes(&last.entry, plan.now)));
    }
    if !history.not_recorded.is_empty() {
        blocks.push(Block::Heading(2, "Not recorded", String::new()));
        blocks.push(Block::Facts(vec![("Plans without a PlanReport", text::list(&history.not_recorded))]));
    }
    blocks
}

fn rollout(Timed { entry, seconds, .. }: &Timed<RecordedRollout>, deleted: bool, now: Timestamp) -> Vec<Block> {
    let step = versions(&Versions { current: entry.from.clone(), target: Some(entry.version.clone()) });
    let slowest =
        entry.nodes.iter().take(3).map(|timed| format!("{} ({})", timed.node, text::exact_duration(timed.seconds)));
    let facts = vec![
        ("When", span(entry.start, entry.end, *seconds)),
        ("Outcome", outcome(entry, deleted)),
        ("Slowest nodes", text::list(slowest)),
        ("Median node", entry.node_seconds.map(text::exact_duration).unwrap_or_default()),
        ("Outages", outages(entry)),
        ("Nodes that stayed down", text::list(&entry.aftermath.nodes_down)),
        ("Workloads that stayed down", text::list(&entry.aftermath.workloads_down)),
        ("Charts that stayed down", text::list(&entry.aftermath.charts_down)),
    ];
    let mut blocks = vec![Block::Heading(3, "Rollout", step), Block::Facts(facts)];
    if !entry.outages.is_empty() {
        let rows: Vec<_> = entry.outages.iter().map(|own| outage(own, now)).collect();
        blocks.push(Block::table(["Workload", "Down from (UTC)", "Until", "For", "During"], &rows));
    }
    blocks
}

fn outages(rollout: &RecordedRollout) -> String {
    match (rollout.outages.len(), rollout.omitted_outages) {
        // A rollout without a mean was recorded by a controller that did not look for outages, or finished no node.
        (0, 0) => rollout.mean_node_seconds.map(|_| "none seen".into()).unwrap_or_default(),
        (count, 0) => count.to_string(),
        (count, more) => format!("{count}, and at least {more} shorter ones that are not kept"),
    }
}

fn outage(outage: &RecordedOutage, now: Timestamp) -> [String; 5] {
    let (until, length) = (outage.end.map_or("still down".into(), time), lasted(outage.start, outage.end, now));
    let during = outage.node.clone().unwrap_or_default();
    [outage.workload.clone(), time(outage.start), until, text::exact_duration(length), during]
}

/// The nodes of the last rollout.
fn nodes(rollout: &RecordedRollout, now: Timestamp) -> [Block; 2] {
    let row = |visit: &Visit| {
        let length = |start, end: Option<Timestamp>| text::exact_duration(lasted(start, end.or(rollout.end), now));
        let drain = visit.cordoned.filter(|_| visit.drains).map(|since| length(since, visit.drained.or(visit.end)));
        let cordoned = visit.cordoned.map(|since| length(since, visit.end));
        let [since, drain, cordoned] = [visit.cordoned.map(time), drain, cordoned].map(Option::unwrap_or_default);
        [visit.node.clone(), time(visit.start), since, visit.end.map_or("not finished".into(), time), drain, cordoned]
    };
    let header = ["Node", "First Job (UTC)", "Cordoned", "Back in service", "Drain took", "Cordoned for"];
    let rows: Vec<_> = rollout.timeline.iter().map(row).collect();
    let title = if rows.len() < RecordedRollout::MOST_VISITS { "Nodes of" } else { "The first 500 nodes of" };
    [Block::Heading(3, title, rollout.version.clone()), Block::table(header, &rows)]
}

fn incident(Timed { entry, seconds, .. }: &Timed<Incident>, deleted: bool) -> Vec<Block> {
    let facts = vec![
        ("When", span(entry.start(), entry.resolved, *seconds)),
        ("Ended", if deleted { "the Plan was deleted while the cause remained".into() } else { String::new() }),
        ("Severity", entry.severity.map(|severity| severity.to_string()).unwrap_or_default()),
        ("Nodes", some(&entry.nodes, entry.omitted_nodes, 20)),
        ("Cause", entry.message.clone()),
        ("Seen", entry.evidence.clone().unwrap_or_default()),
        ("Failed Jobs", some(&entry.jobs, entry.omitted_jobs, 5)),
    ];
    let mut blocks = vec![Block::Heading(3, "Incident", entry.reason.clone()), Block::Facts(facts)];
    if !entry.fixes.is_empty() {
        let mut page = Page::default();
        entry.fixes.iter().for_each(|fix| page.fix(0, fix, false));
        blocks.extend([Block::Note("The fix at the time:"), Block::text(page)]);
    }
    blocks
}
