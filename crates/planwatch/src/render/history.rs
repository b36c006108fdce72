//! `history` for a person: each Plan's rollouts, incidents and deletions in the order in which they began.

use std::cmp::Ordering::{Equal, Greater, Less};
use std::cmp::Reverse;

use jiff::Timestamp;
use planwatch_engine::stored::{Deletion, Incident};
use planwatch_engine::{Reason, RecordedRollout, Severity, Versions, text};

use super::page::{BOLD, DIM, PLAIN, Page, style};
use super::rollout::versions;
use crate::timeline::{History, PlanHistory, Timed, lasted};

/// How many of a rollout's outages are listed, without `-o wide`.
const MOST_OUTAGES: usize = 8;

enum Entry<'a> {
    Deletion(&'a Deletion),
    Rollout(&'a Timed<RecordedRollout>),
    Incident(&'a Timed<Incident>),
}

pub fn history(history: &History, wide: bool) -> String {
    let mut page = Page::default();
    let is_one = history.plans.iter().all(|plan| plan.namespace == history.plans[0].namespace);
    for plan in &history.plans {
        page.gap();
        let name = if is_one { plan.name.clone() } else { format!("{}/{}", plan.namespace, plan.name) };
        page.heading(0, BOLD, &name, &headline(plan));
        let is_deletion = |end: Option<Timestamp>| plan.deletions.iter().any(|deletion| Some(deletion.deleted) == end);
        // Within one second, a deletion comes after what it ended and before what the new Plan began.
        let place = |start, end| (start, if end == Some(start) && is_deletion(end) { Less } else { Greater });
        let mut entries: Vec<_> =
            plan.deletions.iter().map(|deletion| ((deletion.deleted, Equal), Entry::Deletion(deletion))).collect();
        entries
            .extend(plan.rollouts.iter().map(|item| (place(item.entry.start, item.entry.end), Entry::Rollout(item))));
        entries.extend(
            plan.incidents.iter().map(|item| (place(item.entry.start(), item.entry.resolved), Entry::Incident(item))),
        );
        entries.sort_by_key(|(place, _)| *place);
        for (_, entry) in entries {
            match entry {
                Entry::Deletion(item) => deletion(&mut page, item),
                Entry::Rollout(item) => rollout(&mut page, item, is_deletion(item.entry.end), plan.now, wide),
                Entry::Incident(item) => incident(&mut page, item, is_deletion(item.entry.resolved), wide),
            }
        }
    }
    if !history.not_recorded.is_empty() {
        page.gap();
        page.paragraph(0, DIM, &format!("No PlanReport, and so no history: {}", text::some(&history.not_recorded, 10)));
    }
    page.finish()
}

pub(super) fn headline(plan: &PlanHistory) -> String {
    let (rollouts, incidents) =
        (text::count(plan.rollouts.len(), "rollout"), text::count(plan.incidents.len(), "incident"));
    let mut parts = vec![format!("{rollouts} and {incidents} on record")];
    if plan.omitted_incidents > 0 {
        parts.push(format!(", and {} older that it no longer keeps", plan.omitted_incidents));
    }
    if plan.omitted_deletions > 0 {
        parts.push(format!("; {} not shown", text::count(plan.omitted_deletions, "earlier deletion")));
    }
    if plan.deleted {
        parts.push("; the Plan is deleted".into());
    }
    parts.concat()
}

/// In UTC, as Kubernetes gives its times, so that they can be held against its logs.
pub(super) fn time(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M:%S").to_string()
}

fn deletion(page: &mut Page, deletion: &Deletion) {
    page.gap();
    page.heading(2, BOLD, "Plan deleted", &format!("{} UTC", time(deletion.deleted)));
    if let Some(recreated) = deletion.recreated {
        page.hanging(4, "Created again: ", PLAIN, &format!("{} UTC", time(recreated)));
    }
    if let Some(until) = deletion.kept_until() {
        page.hanging(4, "History kept until: ", PLAIN, &format!("{} UTC", time(until)));
    }
}

pub(super) fn span(start: Timestamp, end: Option<Timestamp>, seconds: i64) -> String {
    match end {
        Some(end) => format!("{} to {} UTC, {}", time(start), time(end), text::exact_duration(seconds)),
        None => format!("since {} UTC, {} so far", time(start), text::exact_duration(seconds)),
    }
}

pub(super) fn outcome(entry: &RecordedRollout, deleted: bool) -> String {
    let left = text::count(entry.nodes_left, "node");
    match (entry.end, entry.nodes_left) {
        (None, _) => format!("not over, {left} left"),
        (Some(_), 0) => "finished".into(),
        (Some(_), _) if deleted => format!("cut short by the Plan's deletion, {left} left"),
        (Some(_), _) => format!("cut short by a change to the Plan, {left} left"),
    }
}

fn rollout(
    page: &mut Page,
    Timed { entry, seconds, .. }: &Timed<RecordedRollout>,
    deleted: bool,
    now: Timestamp,
    wide: bool,
) {
    page.gap();
    let step = versions(&Versions { current: entry.from.clone(), target: Some(entry.version.clone()) });
    page.heading(2, BOLD, &format!("rollout {step}"), &outcome(entry, deleted));
    page.hanging(4, "When: ", PLAIN, &span(entry.start, entry.end, *seconds));
    let slowest = entry.nodes.iter().take(if wide { usize::MAX } else { 3 });
    let slowest = text::list(slowest.map(|timed| format!("{} ({})", timed.node, text::exact_duration(timed.seconds))));
    if let Some(median) = entry.node_seconds {
        page.hanging(
            4,
            "Slowest: ",
            PLAIN,
            &format!("{slowest}; the median node took {}", text::exact_duration(median)),
        );
    }
    for visit in entry.timeline.iter().filter(|visit| visit.end.is_none()).take(if wide { usize::MAX } else { 3 }) {
        let cordoned = visit.cordoned.map(|since| format!(", cordoned at {}", time(since))).unwrap_or_default();
        page.hanging(4, "Not finished: ", PLAIN, &format!("{}, begun at {}{cordoned}", visit.node, time(visit.start)));
    }
    let mut outages: Vec<_> = entry.outages.iter().map(|own| (lasted(own.start, own.end, now), own)).collect();
    outages.sort_by_key(|(seconds, _)| Reverse(*seconds));
    let shown = if wide { outages.len() } else { outages.len().min(MOST_OUTAGES) };
    for (seconds, outage) in &outages[..shown] {
        let during = outage.node.as_ref().map(|node| format!(", during {node}")).unwrap_or_default();
        page.hanging(
            4,
            "Down: ",
            PLAIN,
            &format!("{}, {}{during}", outage.workload, span(outage.start, outage.end, *seconds)),
        );
    }
    match (outages.len() - shown).saturating_add(entry.omitted_outages) {
        0 => {}
        more => page.line(4, DIM, &format!("and {}", text::count(more, "shorter outage"))),
    }
}

/// Names some of a list of which the report has already left some out.
pub(super) fn some(names: &[String], omitted: usize, most: usize) -> String {
    let shown = &names[..names.len().min(most)];
    match (names.len() - shown.len()).saturating_add(omitted) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

fn incident(page: &mut Page, Timed { entry, seconds, hidden_log_lines }: &Timed<Incident>, deleted: bool, wide: bool) {
    page.gap();
    let title =
        format!("{} {}", entry.severity.map_or("incident".into(), |severity| severity.to_string()), entry.reason);
    let nodes = some(&entry.nodes, entry.omitted_nodes, if wide { usize::MAX } else { 6 });
    page.heading(2, style(entry.severity.unwrap_or(Severity::Error)), &title, &nodes);
    let version = entry.version.as_ref().map(|version| format!("; the Plan was for {version}")).unwrap_or_default();
    page.hanging(4, "When: ", PLAIN, &(span(entry.start(), entry.resolved, *seconds) + &version));
    if deleted {
        page.hanging(4, "Ended: ", PLAIN, "the Plan was deleted while the cause remained");
    }
    page.hanging(4, "Cause: ", PLAIN, &entry.message);
    if let Some(evidence) = &entry.evidence {
        page.hanging(4, "Seen: ", DIM, evidence);
    }
    page.log(&entry.log, *hidden_log_lines);
    if !entry.jobs.is_empty() {
        let failed = text::count(entry.jobs.len().saturating_add(entry.omitted_jobs), "failed Job");
        let names = some(&entry.jobs, entry.omitted_jobs, if wide { usize::MAX } else { 1 });
        page.hanging(4, "Cost: ", PLAIN, &format!("{failed}: {names}"));
    }
    if let Some(reason) = Reason::ALL.iter().find(|reason| reason.name() == entry.reason) {
        page.line(4, DIM, "The fix at the time:");
        if entry.fixes.is_empty() {
            page.paragraph(4, PLAIN, reason.entry().hint);
        }
        entry.fixes.iter().for_each(|fix| page.fix(4, fix, wide));
    }
    if entry.omitted_fixes > 0 {
        let note = format!("{}. `planwatch check` prints every fix while the cause lasts.", entry.omitted_fixes);
        page.hanging(4, "Fixes too long to store: ", PLAIN, &note);
    }
}
