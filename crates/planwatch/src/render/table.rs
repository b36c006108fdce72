//! `check` for a person.

use planwatch_engine::{Change, Counts, Finding, Forecast, JobReport, JobState, NotChecked, PlanVerdict, Report, text};

use super::page::{BOLD, DIM, PLAIN, Page};
use super::rollout;

pub fn report(report: &Report, wide: bool) -> String {
    let mut page = Page::default();
    if report.plans.is_empty() {
        page.line(0, PLAIN, "No Plans found.");
    }
    for plan in &report.plans {
        page.gap();
        page.heading(0, BOLD, &name(report, plan), &headline(plan));
        Some(rollout::summary(plan)).filter(|line| !line.is_empty()).inspect(|line| page.line(2, PLAIN, line));
        findings(&mut page, &plan.findings, wide);
        jobs(&mut page, &plan.jobs, wide);
        if wide {
            nodes(&mut page, plan);
        }
    }
    if !report.findings.is_empty() {
        page.gap();
        page.line(0, BOLD, "Cluster");
    }
    findings(&mut page, &report.findings, wide);
    if let Some(changes) = &report.changes {
        page.gap();
        page.line(0, BOLD, "This change");
        for line in this_change(report) {
            page.line(2, PLAIN, &line);
        }
        if changes.is_empty() {
            page.line(2, PLAIN, "starts no upgrade, and selects the same nodes with the same findings");
        }
    }
    not_checked(&mut page, &report.not_checked);
    page.finish()
}

pub fn findings(page: &mut Page, findings: &[Finding], wide: bool) {
    for finding in findings {
        page.finding(finding, wide);
        page.fixes(finding, wide);
    }
}

/// With its namespace only where the report has several. The Plans are sorted by it.
pub fn name(report: &Report, plan: &PlanVerdict) -> String {
    let is_one = report.plans.first().map(|own| &own.namespace) == report.plans.last().map(|own| &own.namespace);
    if is_one { plan.name.clone() } else { plan.key().to_string() }
}

pub fn this_change(report: &Report) -> Vec<String> {
    rollout::new_rollouts(report).into_iter().chain(report.changes.iter().flatten().flat_map(change_lines)).collect()
}

fn change_lines(change: &Change) -> Vec<String> {
    let nodes = [("gains", &change.nodes_gained), ("loses", &change.nodes_lost)]
        .into_iter()
        .filter(|(_, nodes)| !nodes.is_empty());
    let nodes =
        nodes.map(|(verb, nodes)| format!("{verb} {}: {}", text::count(nodes.len(), "node"), text::some(nodes, 8)));
    let states =
        [("new", &change.findings_new), ("gone", &change.findings_gone), ("not checked", &change.findings_not_checked)];
    let findings = states.into_iter().flat_map(|(state, findings)| {
        findings
            .iter()
            .map(move |found| format!("{state}: {} {} {}", found.severity, found.reason, text::some(&found.nodes, 8)))
    });
    let owner = change.plan.as_deref().unwrap_or("cluster");
    let lines = change.created.then(|| "is new".to_owned()).into_iter().chain(nodes).chain(findings);
    lines.map(|line| format!("{owner} {}", line.trim_end())).collect()
}

pub fn headline(plan: &PlanVerdict) -> String {
    let Counts { selected, upgraded, applying, blocked } = plan.counts;
    let all = text::count(selected, "node");
    let failed = plan.jobs.iter().filter(|job| job.state == JobState::Failed).count();
    match (&plan.forecast, selected, blocked) {
        (None, 0, _) => "its nodes are not known".into(),
        (None, ..) => format!("{all}; how they fare is not known"),
        (_, 0, _) => "selects no node".into(),
        (_, _, 0) if upgraded == selected => match plan.confirmed {
            Some(confirmed) if confirmed == selected => format!("{all}, all upgraded"),
            Some(confirmed) => format!("{all}, all marked done; {} not on the new version", selected - confirmed),
            None => format!("{all}, all upgraded as far as is known: each Job succeeded"),
        },
        (_, _, 0) if failed > 0 => format!("{all}; {upgraded} upgraded, {} failed", text::count(failed, "Job")),
        (_, _, 0) => format!(
            "{all}, none blocked; {upgraded} upgraded, {applying} in progress, {} to go",
            selected - upgraded - applying
        ),
        (Some(forecast), ..) => format!("{blocked} of {all} blocked; {}", outlook(forecast)),
    }
}

fn outlook(forecast: &Forecast) -> String {
    let range = |exact: Option<usize>, ends: Option<(usize, usize)>| {
        exact.map_or_else(
            || ends.map(|(low, high)| format!("{low} to {high}")).unwrap_or_default(),
            |exact| exact.to_string(),
        )
    };
    let ends = forecast.best.zip(forecast.worst);
    let upgrades = range(forecast.will_upgrade, ends.map(|(best, worst)| (worst.will_upgrade, best.will_upgrade)));
    let never = match forecast.never_reached {
        Some(0) => String::new(),
        exact => format!(
            ", {} never reached",
            range(exact, ends.map(|(best, worst)| (best.never_reached, worst.never_reached)))
        ),
    };
    match forecast.stalls_on.as_deref() {
        Some([]) if never.is_empty() => "this version gets through, the next will not".into(),
        Some([]) => "no new Job will start".into(),
        Some(nodes) if forecast.will_upgrade == Some(0) => format!("stalls on {}{never}", text::some(nodes, 3)),
        Some(nodes) => format!("stalls after {upgrades} on {}{never}", text::some(nodes, 3)),
        None => format!("{upgrades} upgrade before it stalls{never}"),
    }
}

pub fn jobs(page: &mut Page, jobs: &[JobReport], wide: bool) {
    let mut shown = jobs.iter().filter(|job| wide || job.state != JobState::Succeeded).peekable();
    if shown.peek().is_some() {
        page.gap();
        let rows = shown.map(|job| {
            let (step, cause) = (job.step.map(|step| format!("{step:?}")), job.cause.map(|cause| cause.to_string()));
            [
                job.node.clone(),
                format!("{:?}", job.state),
                step.unwrap_or_default(),
                cause.unwrap_or("-".into()),
                job.name.clone(),
            ]
        });
        page.columns(2, ["NODE", "JOB", "STEP", "CAUSE", "NAME"], rows);
    }
}

fn nodes(page: &mut Page, plan: &PlanVerdict) {
    if plan.nodes.is_empty() {
        return;
    }
    page.gap();
    let rows = plan.nodes.iter().map(|node| {
        let schedulable = node.schedulable.map_or("unknown", |yes| if yes { "yes" } else { "no" });
        let blocked_by = if node.blocked_by.is_empty() { "-".into() } else { text::list(&node.blocked_by) };
        [node.name.clone(), format!("{:?}", node.progress), schedulable.into(), blocked_by]
    });
    page.columns(2, ["NODE", "PROGRESS", "SCHEDULABLE", "BLOCKED BY"], rows);
}

pub fn not_checked(page: &mut Page, entries: &[NotChecked]) {
    if !entries.is_empty() {
        page.gap();
        page.line(0, DIM, "Not checked");
    }
    for entry in entries {
        page.line(2, DIM, &entry.to_string());
    }
}
