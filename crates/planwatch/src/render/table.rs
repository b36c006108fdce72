//! `check` for a person.

use jiff::Timestamp;
use planwatch_engine::{Finding, JobReport, JobState, PlanVerdict, Report, text};

pub use super::headline::headline;
pub use super::not_checked::not_checked;
use super::page::{BOLD, PLAIN, Page};
pub use super::plan_name::name;
use super::{change, rollout};

pub fn report(page: &mut Page, report: &Report, wide: bool) {
    if report.plans.is_empty() {
        page.line(0, PLAIN, super::not_checked::no_plans(&report.not_checked));
    }
    for plan in &report.plans {
        page.gap();
        page.heading(0, BOLD, &name(report, plan), &headline(plan));
        Some(rollout::summary(plan)).filter(|line| !line.is_empty()).inspect(|line| page.line(2, PLAIN, line));
        plan.risks_passed.inspect(|passed| page.line(2, PLAIN, &passed.to_string()));
        findings(page, &plan.findings, wide);
        jobs(page, &plan.jobs, wide);
        running_drains(page, &plan.jobs, report.taken_at.unwrap_or_else(Timestamp::now));
        if wide {
            nodes(page, plan);
        }
    }
    if !report.findings.is_empty() {
        page.gap();
        page.line(0, BOLD, "Across the Plans");
    }
    findings(page, &report.findings, wide);
    if report.changes.is_some() {
        page.gap();
        page.line(0, BOLD, "This change");
        for line in change::lines(report) {
            page.line(2, PLAIN, &line);
        }
    }
    not_checked(page, &report.not_checked);
}

pub fn findings(page: &mut Page, findings: &[Finding], wide: bool) {
    for finding in findings {
        page.finding(finding, wide);
        page.fixes(finding, wide);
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

fn running_drains(page: &mut Page, jobs: &[JobReport], now: Timestamp) {
    for job in jobs.iter().filter(|job| job.state != JobState::Failed) {
        if let Some(pods) = job.awaited() {
            page.gap();
            page.paragraph(
                2,
                PLAIN,
                &format!("The drain of {} waits for {pods}{}.", job.node, rollout::time_left(job, now)),
            );
        }
    }
}
