//! `history` as a post-mortem. It gives no line of a log, because one may hold a secret.

use jiff::Timestamp;
use planwatch_engine::stored::Incident;
use planwatch_engine::{RecordedRollout, Severity, Versions, text};

use super::document::{Axis, Block, Lane, Tone};
use super::history::{headline, outcome, some, span, time};
use super::page::Page;
use super::rollout::versions;
use crate::timeline::{History, PlanHistory, Timed};

pub fn post_mortem(history: &History) -> Vec<Block> {
    let mut blocks = vec![Block::Heading(1, "Post-mortem", String::new())];
    for plan in &history.plans {
        blocks.push(Block::Heading(2, "Plan", format!("{}/{}", plan.namespace, plan.name)));
        let deletions = text::list(plan.deletions.iter().map(|deletion| format!("{} UTC", time(deletion.deleted))));
        blocks.push(Block::Facts(vec![("Summary", headline(plan)), ("Deleted", deletions)]));
        blocks.extend(lanes(plan));
        let is_deletion = |end: Option<Timestamp>| plan.deletions.iter().any(|deletion| Some(deletion.deleted) == end);
        let rollouts = plan.rollouts.iter().map(|item| (item.entry.start, rollout(item, is_deletion(item.entry.end))));
        let incidents =
            plan.incidents.iter().map(|item| (item.entry.start(), incident(item, is_deletion(item.entry.resolved))));
        let mut entries: Vec<_> = rollouts.chain(incidents).collect();
        entries.sort_by_key(|(start, _)| *start);
        blocks.extend(entries.into_iter().flat_map(|(_, entry)| entry));
    }
    if !history.not_recorded.is_empty() {
        blocks.push(Block::Heading(2, "Not recorded", String::new()));
        blocks.push(Block::Facts(vec![("Plans without a PlanReport", text::list(&history.not_recorded))]));
    }
    blocks
}

fn rollout(Timed { entry, seconds, .. }: &Timed<RecordedRollout>, deleted: bool) -> Vec<Block> {
    let step = versions(&Versions { current: entry.from.clone(), target: Some(entry.version.clone()) });
    let slowest = entry.nodes.iter().map(|timed| format!("{} ({})", timed.node, text::duration(timed.seconds)));
    let facts = vec![
        ("When", span(entry.start, entry.end, *seconds)),
        ("Outcome", outcome(entry, deleted)),
        ("Slowest nodes", text::list(slowest)),
        ("Median node", entry.node_seconds.map(text::duration).unwrap_or_default()),
        ("Nodes that stayed down", text::list(&entry.aftermath.nodes_down)),
        ("Workloads that stayed down", text::list(&entry.aftermath.workloads_down)),
        ("Charts that stayed down", text::list(&entry.aftermath.charts_down)),
    ];
    vec![Block::Heading(3, "Rollout", step), Block::Facts(facts)]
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

/// The last rollout and the incidents since its start, on an axis of seconds. Earlier ones are often months apart.
fn lanes(plan: &PlanHistory) -> Option<Block> {
    let last = plan.rollouts.last()?;
    let lane = |name, start: Timestamp, length, tone| Lane {
        name,
        start: start.as_second(),
        length,
        tone,
        label: text::duration(length),
    };
    let mut lanes = vec![lane(last.entry.version.clone(), last.entry.start, last.seconds, Tone::Good)];
    for Timed { entry, seconds, .. } in &plan.incidents {
        if entry.resolved.is_none_or(|end| end >= last.entry.start) {
            let tone = if entry.severity == Some(Severity::Error) { Tone::Bad } else { Tone::Doubtful };
            let name = format!("{} {}", entry.reason, some(&entry.nodes, entry.omitted_nodes, 1));
            lanes.push(lane(name, entry.start(), *seconds, tone));
        }
    }
    let first = lanes.iter().map(|lane| lane.start).min()?;
    let end = lanes.iter().map(|lane| lane.start + lane.length).max()?;
    for lane in &mut lanes {
        lane.start -= first;
    }
    let at = |second| Timestamp::from_second(second).ok().map(|at| format!("{} UTC", time(at)));
    Some(Block::Lanes(Axis { length: end - first, start: at(first)?, end: at(end)? }, lanes))
}
