//! `history` for a person: each Plan's rollouts and incidents in the order in which they began.

use jiff::Timestamp;
use planwatch_controller::Incident;
use planwatch_engine::{Finding, Reason, RecordedRollout, Severity, Versions, text};

use super::page::{BOLD, DIM, PLAIN, Page, style};
use super::rollout::versions;
use crate::history::{History, PlanHistory, Timed};

pub fn history(history: &History, wide: bool) -> String {
    let mut page = Page::default();
    let is_one = history.plans.iter().all(|plan| plan.namespace == history.plans[0].namespace);
    for plan in &history.plans {
        page.gap();
        let name = if is_one { plan.name.clone() } else { format!("{}/{}", plan.namespace, plan.name) };
        page.heading(0, BOLD, &name, &headline(plan));
        let mut incidents: Vec<_> = plan.incidents.iter().collect();
        incidents.sort_by_key(|own| own.entry.start());
        let mut incidents = incidents.into_iter().peekable();
        for past in &plan.rollouts {
            while let Some(earlier) = incidents.next_if(|own| own.entry.start() < past.entry.start) {
                incident(&mut page, earlier, wide);
            }
            rollout(&mut page, past, wide);
        }
        incidents.for_each(|later| incident(&mut page, later, wide));
    }
    if !history.not_recorded.is_empty() {
        page.gap();
        page.paragraph(0, DIM, &format!("No PlanReport, and so no history: {}", text::some(&history.not_recorded, 10)));
    }
    page.finish()
}

fn headline(plan: &PlanHistory) -> String {
    let (rollouts, incidents) =
        (text::count(plan.rollouts.len(), "rollout"), text::count(plan.incidents.len(), "incident"));
    match plan.omitted_incidents {
        0 => format!("{rollouts} and {incidents} on record"),
        older => format!("{rollouts} and {incidents} on record, and {older} older that it no longer keeps"),
    }
}

/// In UTC, as Kubernetes gives its times, so that they can be held against its logs.
fn span(start: Timestamp, end: Option<Timestamp>, seconds: i64) -> String {
    let time = |time: Timestamp| time.strftime("%Y-%m-%d %H:%M:%S").to_string();
    match end {
        Some(end) => format!("{} to {} UTC, {}", time(start), time(end), text::duration(seconds)),
        None => format!("since {} UTC, {} so far", time(start), text::duration(seconds)),
    }
}

fn rollout(page: &mut Page, Timed { entry, seconds }: &Timed<RecordedRollout>, wide: bool) {
    page.gap();
    let step = versions(&Versions { current: entry.from.clone(), target: Some(entry.version.clone()) });
    let left = text::count(entry.nodes_left, "node");
    let outcome = match (entry.end, entry.nodes_left) {
        (None, _) => format!("not over, {left} left"),
        (Some(_), 0) => "finished".into(),
        (Some(_), _) => format!("cut short by a change to the Plan, {left} left"),
    };
    page.heading(2, BOLD, &format!("rollout {step}"), &outcome);
    page.hanging(4, "When: ", PLAIN, &span(entry.start, entry.end, *seconds));
    let slowest = entry.nodes.iter().take(if wide { usize::MAX } else { 3 });
    let slowest = text::list(slowest.map(|timed| format!("{} ({})", timed.node, text::duration(timed.seconds))));
    if let Some(median) = entry.node_seconds {
        page.hanging(4, "Slowest: ", PLAIN, &format!("{slowest}; the median node took {}", text::duration(median)));
    }
}

/// Names some of a list of which the report has already left some out.
fn some(names: &[String], omitted: usize, most: usize) -> String {
    let shown = &names[..names.len().min(most)];
    match (names.len() - shown.len()).saturating_add(omitted) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

fn incident(page: &mut Page, Timed { entry, seconds }: &Timed<Incident>, wide: bool) {
    page.gap();
    let title = format!("{} {}", entry.severity.map_or("incident".into(), |own| own.to_string()), entry.reason);
    let nodes = some(&entry.nodes, entry.omitted_nodes, if wide { usize::MAX } else { 6 });
    page.heading(2, style(entry.severity.unwrap_or(Severity::Error)), &title, &nodes);
    let version = entry.version.as_ref().map(|version| format!("; the Plan was for {version}")).unwrap_or_default();
    page.hanging(4, "When: ", PLAIN, &(span(entry.start(), entry.resolved, *seconds) + &version));
    page.hanging(4, "Cause: ", PLAIN, &entry.message);
    if let Some(evidence) = &entry.evidence {
        page.hanging(4, "Seen: ", DIM, evidence);
    }
    if !entry.log.is_empty() {
        page.line(4, DIM, "The log ended:");
        entry.log.iter().for_each(|line| page.line(6, DIM, &format!("| {line}")));
    }
    if !entry.jobs.is_empty() {
        let failed = text::count(entry.jobs.len().saturating_add(entry.omitted_jobs), "failed Job");
        let names = some(&entry.jobs, entry.omitted_jobs, if wide { usize::MAX } else { 1 });
        page.hanging(4, "Cost: ", PLAIN, &format!("{failed}: {names}"));
    }
    if let Some(reason) = Reason::ALL.iter().find(|reason| reason.name() == entry.reason) {
        page.line(4, DIM, "The fix at the time:");
        let offered = Finding { severity: Severity::Error, fixes: entry.fixes.clone(), ..Finding::new(*reason, "") };
        page.fixes(&offered, wide);
    }
}
