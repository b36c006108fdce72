//! `preview` and `can-drain` as a change ticket: the order, the effects by namespace, the times and the risks.

use std::collections::BTreeMap;

use planwatch_engine::{Finding, PlanVerdict, Preview, Report, Severity, Start, StepOutcome, text};

use super::chart::foreseen::Schedule;
use super::document::Block;
use super::effects::{self, Row};
use super::page::{PLAIN, Page};
use super::{not_checked, preview, rollout, table};

pub fn ticket(report: &Report) -> Vec<Block> {
    let context = report.cluster.as_ref().and_then(|cluster| cluster.context.clone()).unwrap_or_default();
    let mut blocks = vec![Block::Heading(1, "Change ticket", context)];
    let taken = report.taken_at.map(|time| time.strftime("%Y-%m-%d %H:%M UTC").to_string());
    blocks.extend(taken.map(|time| Block::Facts(vec![("Judged from a snapshot of", time)])));
    if let Some(drains) = &report.preview {
        blocks.push(Block::Facts(vec![("Drains", preview::drain_verdict(drains))]));
        rehearsal(&mut blocks, Some(drains), &report.findings, 2);
    } else if report.plans.is_empty() {
        blocks.push(Block::Note(not_checked::no_plans(&report.not_checked)));
    }
    for plan in preview::in_turn(&report.plans) {
        let times = rollout::times(plan).join("; ");
        blocks.push(Block::Heading(2, "Plan", table::name(report, plan)));
        blocks.push(Block::Facts(vec![
            ("Version", rollout::versions(&plan.versions)),
            ("Scope", preview::scope(plan)),
            ("Outlook", table::headline(plan)),
            ("Window opens", opening(&plan.timing.start)),
            ("Times", if times.is_empty() { "not known".into() } else { times }),
            ("Known risks", plan.risks_passed.map(|passed| passed.to_string()).unwrap_or_default()),
        ]));
        rehearsal(&mut blocks, plan.preview.as_ref(), &plan.findings, 3);
        blocks.extend(controls(plan).into_iter().flatten());
    }
    if report.preview.is_none() {
        risks(&mut blocks, &report.findings, 2, "Risks across the Plans");
    }
    let gaps = not_checked::lines(&report.not_checked);
    if !gaps.is_empty() {
        let mut page = Page::default();
        for gap in &gaps {
            page.hanging(0, "- ", PLAIN, gap);
        }
        blocks.extend([Block::Heading(2, "Not checked", String::new()), Block::text(page)]);
    }
    blocks
}

/// With its date, since a ticket is read on another day.
fn opening(start: &Start) -> String {
    let Start::Window(at, _) = start else { return String::new() };
    format!("{} {}", at.strftime("%a %Y-%m-%d %H:%M"), at.time_zone().iana_name().unwrap_or("UTC"))
}

/// How to verify the change, and how to stop it.
fn controls(plan: &PlanVerdict) -> Option<[Block; 5]> {
    let preview = plan.preview.as_ref().filter(|preview| !preview.steps.is_empty())?;
    let namespace =
        if plan.namespace.is_empty() { String::new() } else { format!(" -n {}", text::shell(&plan.namespace)) };
    Some([
        Block::Heading(3, "Verify or pause", String::new()),
        Block::Note("This exits with 0 once every node is done and the workloads that were moved are ready again:"),
        Block::Text(format!("planwatch wait{namespace} {}\n", text::plain(&text::shell(&plan.name)))),
        Block::Note(
            "This pauses the rollout. The nodes in progress go on, and none is rolled back. \
             Like any edit of the Plan, it retries a failed Job that has been cleaned up:",
        ),
        Block::Text(format!("{}\n", text::plain(&preview.pause))),
    ])
}

/// The order comes last, since it has a row for every node.
fn rehearsal(blocks: &mut Vec<Block>, preview: Option<&Preview>, findings: &[Finding], level: usize) {
    let Some(preview) = preview.filter(|preview| !preview.steps.is_empty()) else {
        return risks(blocks, findings, level, "Risks");
    };
    let schedule = Schedule::of(preview);
    blocks.extend(
        (!preview.in_order).then_some(Block::Note("SUC's order is not known yet, so the nodes may go in another.")),
    );
    blocks.push(Block::Chart(schedule.chart()));
    costs(blocks, preview, &schedule, level);
    risks(blocks, findings, level, "Risks");

    let order = preview.steps.iter().enumerate().map(|(at, step)| {
        let fate = if step.outcome == StepOutcome::NeverReached { "never reached".into() } else { preview::fate(step) };
        let turn = if preview.in_order { (at + 1).to_string() } else { String::new() };
        [turn, step.node.clone(), schedule.offset(&step.node), fate]
    });
    blocks.push(Block::Heading(level, "Order", String::new()));
    blocks.push(Block::table(["Turn", "Node", "When", "What happens"], &order.collect::<Vec<_>>()));
}

fn costs(blocks: &mut Vec<Block>, preview: &Preview, schedule: &Schedule, level: usize) {
    let only = preview.affecting.clone();
    let title = if only.is_some() { "Effects, only in" } else { "Effects by namespace" };
    blocks.push(Block::Heading(level, title, only.unwrap_or_default()));
    // A namespace stands where its first row does, which keeps cluster DNS and ingress first.
    let (mut rows, mut places) = (effects::rows(preview), BTreeMap::new());
    for (at, row) in rows.iter().enumerate() {
        places.entry(row.namespace().to_owned()).or_insert(at);
    }
    rows.sort_by_key(|row| places.get(row.namespace()).copied());
    let cells = |row: &Row| {
        let (namespace, name) = row.name.split_once('/').unwrap_or(("", row.name));
        let (during, when) = (row.node.into(), schedule.offset(row.node));
        [namespace.into(), name.into(), row.effect.clone(), during, when, row.duration(), row.note.clone()]
    };
    blocks.push(if rows.is_empty() {
        Block::Note("The rehearsal found no effect on a workload.")
    } else {
        let header = ["Namespace", "Workload", "Effect", "During", "When", "For", "Note"];
        Block::table(header, &rows.iter().map(cells).collect::<Vec<_>>())
    });
    let again = "Each workload is listed at its worst moment. A pod that moves to a node that is drained later is evicted again.";
    let drains = preview.steps.iter().filter(|step| step.evicts.is_some()).count();
    blocks.extend((drains > 1 && !rows.is_empty()).then_some(Block::Note(again)));
}

/// No line of a log is given, because it may hold a secret.
fn risks(blocks: &mut Vec<Block>, findings: &[Finding], level: usize, title: &'static str) {
    for (at, found) in findings.iter().filter(|found| found.own_severity() > Severity::Info).enumerate() {
        blocks.extend((at == 0).then(|| Block::Heading(level, title, String::new())));
        let accepted = if found.accepted.is_some() { " (accepted)" } else { "" };
        let mut page = Page::default();
        page.heading(0, PLAIN, &format!("{} {}{accepted}", found.severity, found.reason), &text::some(&found.nodes, 6));
        page.paragraph(2, PLAIN, &found.detail);
        page.evidence(2, found);
        page.fixes_at(2, found, false);
        blocks.push(Block::text(page));
    }
}
