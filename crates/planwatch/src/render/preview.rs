//! `preview` for a person: each Plan, and then its nodes in turn.

use planwatch_engine::{Finding, Loss, NodeStep, PlanVerdict, Preview, Reboot, Report, Severity, StepOutcome, text};

use super::page::{BOLD, DIM, PLAIN, Page, style};
use super::{effects, not_checked, rollout, table};

/// How many nodes in a row get a line each, where nothing but the upgrade happens to them.
const MOST_QUIET: usize = 12;

/// How many rows the table of effects has, without `-o wide`.
const MOST_EFFECTS: usize = 20;

pub fn report(page: &mut Page, report: &Report, wide: bool) {
    if let Some(preview) = &report.preview {
        page.heading(0, BOLD, "can-drain", &drain_verdict(preview));
        steps(page, preview, wide);
        costs(page, preview, wide);
        findings(page, &report.findings, wide);
        return table::not_checked(page, &report.not_checked);
    }
    if report.plans.is_empty() {
        page.line(0, PLAIN, not_checked::no_plans(&report.not_checked));
    }
    let width = report.plans.iter().map(|plan| table::name(report, plan).chars().count()).max().unwrap_or(0);
    for plan in in_turn(&report.plans) {
        page.gap();
        let scope = [rollout::versions(&plan.versions), scope(plan)];
        page.heading(0, BOLD, &format!("{:width$}", table::name(report, plan)), scope.join("   ").trim_start());
        let times = rollout::times(plan);
        if !times.is_empty() {
            page.line(2, PLAIN, &times.join("; "));
        }
        plan.risks_passed.inspect(|passed| page.line(2, PLAIN, &passed.to_string()));
        if let Some(preview) = &plan.preview {
            steps(page, preview, wide);
            costs(page, preview, wide);
        }
        findings(page, &plan.findings, wide);
    }
    if report.findings.iter().any(|finding| wide || finding.severity > Severity::Info) {
        page.gap();
        page.line(0, BOLD, "Across the Plans");
        findings(page, &report.findings, wide);
    }
    table::not_checked(page, &report.not_checked);
}

/// A Plan comes after the one that it waits for.
pub(super) fn in_turn(plans: &[PlanVerdict]) -> Vec<&PlanVerdict> {
    let awaited = |plan: &&PlanVerdict| {
        plans.iter().find(|other| Some(&other.name) == plan.timing.after.as_ref() && other.namespace == plan.namespace)
    };
    let mut ordered: Vec<&PlanVerdict> = plans.iter().collect();
    ordered.sort_by_cached_key(|plan| (&plan.namespace, std::iter::successors(Some(*plan), awaited).take(10).count()));
    ordered
}

pub(super) fn scope(plan: &PlanVerdict) -> String {
    let Some(preview) = plan.preview.as_ref().filter(|preview| !preview.steps.is_empty()) else {
        return table::headline(plan);
    };
    if preview.next_version {
        return format!("{}; the next version: {}", table::headline(plan), pace(preview, ""));
    }
    let pace = pace(preview, if plan.counts.upgraded > 0 { " left" } else { "" });
    text::list([pace].into_iter().chain(plan.timing.after.iter().map(|other| format!("after {other}"))))
}

fn pace(preview: &Preview, suffix: &str) -> String {
    let nodes = text::count(preview.steps.len(), "node") + suffix;
    match preview.concurrency {
        _ if preview.steps.len() == 1 => nodes,
        ..=0 => nodes,
        1 => format!("{nodes}, one at a time"),
        many => format!("{nodes}, {many} at a time"),
    }
}

/// The answer of `can-drain` in one line.
pub fn drain_verdict(preview: &Preview) -> String {
    let nodes = |outcome| preview.steps.iter().filter(move |step| step.outcome == outcome).map(|step| &step.node);
    let [stalls, may_stall] =
        [StepOutcome::Stalls, StepOutcome::MayStall].map(|outcome| text::some(&nodes(outcome).collect::<Vec<_>>(), 3));
    let answer = match (stalls.is_empty(), may_stall.is_empty()) {
        (false, _) => format!("no, it stalls on {stalls}"),
        (true, false) => format!("perhaps: it may stall on {may_stall}"),
        (true, true) => "yes".into(),
    };
    format!("{}; {answer}", pace(preview, ""))
}

fn steps(page: &mut Page, preview: &Preview, wide: bool) {
    let (unreached, reached): (Vec<&NodeStep>, Vec<&NodeStep>) =
        preview.steps.iter().partition(|step| step.outcome == StepOutcome::NeverReached);
    let is_quiet = |step: &NodeStep| {
        step.outcome == StepOutcome::Upgrades
            && step.down.is_empty()
            && step.may_be_down.is_empty()
            && step.lost.iter().all(|lost| !matches!(lost.what, Loss::Pod | Loss::Image))
            && step.pending.is_empty()
            && step.terminating.is_empty()
    };
    let is_long = !wide && reached.len() > MOST_QUIET;
    let shown: Vec<_> = reached.iter().enumerate().filter(|(_, step)| !(is_long && is_quiet(step))).collect();
    let digits = reached.len().to_string().len();
    let width = shown.iter().map(|(_, step)| step.node.chars().count()).max().unwrap_or(0);
    if !preview.steps.is_empty() {
        page.gap();
    }
    for (at, step) in &shown {
        let turn = if preview.in_order { (at + 1).to_string() } else { "-".into() };
        let style = match step.outcome {
            StepOutcome::Stalls => style(Severity::Error),
            StepOutcome::MayStall => style(Severity::Warning),
            _ => PLAIN,
        };
        page.hanging(2, &format!("{turn:>digits$}  {:width$}   ", step.node), style, &fate(step));
    }
    let indent = digits + 4;
    if shown.len() < reached.len() {
        let others = text::count(reached.len() - shown.len(), if shown.is_empty() { "node" } else { "other node" });
        page.line(indent, PLAIN, &format!("{others}: no stall, and no workload goes down (-o wide lists them)"));
    }
    let names: Vec<&str> = unreached.iter().map(|step| &*step.node).collect();
    match names[..] {
        [] => {}
        [only] => page.line(indent, PLAIN, &format!("{only} is never reached")),
        [first, second] => page.line(indent, PLAIN, &format!("{first} and {second} are never reached")),
        _ => page.paragraph(
            indent,
            PLAIN,
            &format!("{} are never reached", text::some(&names, if wide { 500 } else { 6 })),
        ),
    }
    if !preview.in_order && reached.len() > 1 {
        let stalls = reached.iter().any(|step| step.outcome == StepOutcome::Stalls);
        let rest = if stalls { " The nodes that come after a stall may never be reached." } else { "" };
        let when = if preview.next_version { "the Plan has its next version" } else { "the Plan is applied" };
        page.paragraph(indent, DIM, &format!("SUC's order is known only once {when}.{rest}"));
    }
}

fn costs(page: &mut Page, preview: &Preview, wide: bool) {
    let rows = effects::rows(preview);
    if let Some(namespace) = preview.affecting.as_ref().filter(|_| !preview.steps.is_empty()) {
        page.gap();
        let words = if rows.is_empty() { "The rehearsal found no effect on" } else { "Only the workloads of" };
        page.line(2, DIM, &format!("{words} namespace {namespace}."));
    }
    if rows.is_empty() {
        return;
    }
    page.gap();
    let shown = if wide { rows.len() } else { rows.len().min(MOST_EFFECTS) };
    let cells = rows[..shown]
        .iter()
        .map(|row| [row.name.into(), row.effect.clone(), row.node.into(), row.duration(), row.note.clone()]);
    let length = if rows[..shown].iter().any(|row| row.length.seconds.is_some()) { "FOR" } else { "" };
    page.columns(2, ["WORKLOAD", "EFFECT", "DURING", length, ""], cells);
    if shown < rows.len() {
        page.line(2, DIM, &format!("and {} more (-o wide lists them)", rows.len() - shown));
    }
}

pub(super) fn fate(step: &NodeStep) -> String {
    match step.outcome {
        StepOutcome::Stalls => return format!("STALLS: {}", step.message),
        StepOutcome::MayStall => return format!("MAY STALL: {}", step.message),
        StepOutcome::Upgrades | StepOutcome::NeverReached => {}
    }
    let drain = match step.evicts {
        None => match step.reboot {
            Some(Reboot::Certain) => "reboots without a drain, which takes its pods down".into(),
            Some(Reboot::Possible) => "upgrades without a drain; its pods go down if it reboots".into(),
            None => "upgrades without a drain".into(),
        },
        Some(0) if step.terminating.is_empty() => "has no pod to drain".into(),
        Some(0) => "has nothing more to evict".into(),
        Some(pods) => format!("drains {}", text::count(pods, "pod")),
    };
    let down = step
        .down
        .iter()
        .map(|outage| format!("{} is down meanwhile ({})", outage.workload, text::count(outage.replicas, "replica")));
    let waiting: Vec<&String> =
        step.pending.iter().filter(|name| step.down.iter().all(|outage| outage.workload != **name)).collect();
    let pending = (!waiting.is_empty()).then(|| format!("pods of {} wait for the uncordon", text::some(&waiting, 5)));
    let terminating = (!step.terminating.is_empty())
        .then(|| format!("waits for the terminating pod {}", text::some(&step.terminating, 5)));
    [drain].into_iter().chain(terminating).chain(down).chain(pending).collect::<Vec<_>>().join("; ")
}

/// Outages are left out, because the steps already show them.
fn findings(page: &mut Page, findings: &[Finding], wide: bool) {
    for finding in findings.iter().filter(|finding| wide || finding.own_severity() > Severity::Info) {
        page.finding(finding, wide);
        page.fixes(finding, wide);
    }
}
