//! Gives a finding the last lines of the step that it stopped, and what they mean.

use jiff::SignedDuration;

use super::{Step, containers};
use crate::causes::meanings::{self, LEAD};
use crate::distribution::Distribution;
use crate::facts::Unknown;
use crate::facts::logs::{self, LogSource};
use crate::model::{Job, Pod};
use crate::rollout::Rollout;
use crate::rollout::slots::last_failure;
use crate::stored::ReportedFinding;
use crate::{Finding, Fix, Reason, Severity, text};

/// A step that runs is worth quoting once its pod is this old.
const LONG_WAIT: SignedDuration = SignedDuration::from_mins(1);
/// Each log is a request to a kubelet, and a Plan may fail on hundreds of nodes at once.
const MOST_JOBS: usize = 5;

/// The last lines, and the sentence for them if one is known.
fn read(rollout: &Rollout, job: &Job, source: &LogSource) -> Option<(Vec<String>, Option<String>)> {
    let log = rollout.ask(rollout.facts.log(source)).filter(|log| !log.is_empty())?;
    let container = job.spec.template.spec.all_containers().find(|container| container.name == source.container);
    let is_known = container.is_some_and(|container| Distribution::of_image(&container.image).is_some());
    let meaning = meanings::of_step(&source.container, is_known, &log);
    Some((log, meaning))
}

/// A step that failed. What its log means is part of the cause, so nodes that fail differently are told apart.
pub(super) fn failure(rollout: &Rollout, job: &Job, detail: &str, source: Option<LogSource>) -> Finding {
    let Some(source) = source else {
        let pods = text::shell(&format!("job-name={}", job.metadata.name));
        let namespace = text::shell(&job.metadata.namespace);
        let command = format!("kubectl -n {namespace} describe pods -l {pods}");
        let fix = Fix::command("It never ran, so it has no log. To see what the kubelet says", command);
        return Finding::new(Reason::ContainerFailed, detail).fix([fix]);
    };
    let has_failed = |other: &&&Job| rollout.facts.pods_of(other).iter().any(|pod| pod.status.phase == "Failed");
    let before = rollout.jobs.iter().take_while(|other| other.metadata.name != job.metadata.name);
    let is_read = before.filter(has_failed).take(MOST_JOBS).count() < MOST_JOBS;
    if !is_read {
        rollout
            .unknowns
            .add(Unknown::of_plan("Logs", format!("only the logs of the first {MOST_JOBS} failed Jobs are read")));
    }
    let (log, detail) = match is_read.then(|| read(rollout, job, &source)).flatten() {
        Some((log, Some(meaning))) => (log, format!("{detail} {meaning}")),
        Some((log, None)) => (log, detail.into()),
        // Each try has a log of its own. The cause must not come and go while the next one is fetched.
        None => (Vec::new(), remembered(rollout, job, detail).unwrap_or(detail).into()),
    };
    Finding { log, ..Finding::new(Reason::ContainerFailed, detail) }
        .fix([Fix::command("To read its log", source.command())])
}

fn remembered<'a>(rollout: &Rollout<'a>, job: &Job, detail: &str) -> Option<&'a str> {
    let earlier = rollout.remembered().iter().find(|earlier| job.metadata.is(&earlier.name, &earlier.uid))?;
    earlier.message.starts_with(&format!("{detail} {LEAD}")).then_some(&earlier.message)
}

/// Adds a step's words to the findings that the objects alone gave, where a step has failed or long waited on them.
pub(crate) fn quote_steps(rollout: &Rollout, findings: &mut [Finding]) {
    for finding in findings.iter_mut().filter(|found| found.own_severity() > Severity::Info) {
        let steps = match finding.reason {
            Reason::PrepareBlocked => Step::Prepare..=Step::Prepare,
            Reason::DrainBlocked => Step::Drain..=Step::Drain,
            Reason::RightsMissing => Step::Prepare..=Step::Drain,
            Reason::DeadlineExceeded | Reason::VersionDowngrade => Step::Prepare..=Step::Upgrade,
            _ => continue,
        };
        let jobs = rollout.jobs.iter().filter(|job| !job.succeeded() && finding.names(job.node()));
        let mut sources = jobs.filter_map(|job| {
            let source = rollout.facts.pods_of(job).into_iter().rev().find_map(|pod| halted_step(rollout, pod))?;
            steps.contains(&Step::of_container(&source.container)).then_some((job, source))
        });
        if let Some((log, meaning)) = sources.next().and_then(|(job, source)| read(rollout, job, &source)) {
            finding.log = log;
            finding.evidence = finding.evidence.take().or(meaning);
        }
    }
}

/// Gives a finding the lines that the controller kept, where the pod is gone or its log cannot be read.
pub(crate) fn recall(rollout: &Rollout, findings: &mut [Finding]) {
    for finding in findings.iter_mut().filter(|found| found.log.is_empty() && found.own_severity() > Severity::Info) {
        let Some(report) = rollout.facts.report_of(rollout.plan) else { return };
        let fingerprint = finding.fingerprint();
        let is_same = |kept: &&ReportedFinding| kept.records(finding.reason, &fingerprint, &finding.nodes);
        let own = report.status.findings.iter().find(is_same).map(|kept| &kept.log);
        // Once the Job is gone too, its cause is only an open incident.
        let lost = finding.nodes.iter().filter(|_| finding.reason == Reason::RetryNeeded).find_map(|node| {
            let cause = last_failure(rollout, node)?.cause?;
            report.status.history.iter().rfind(|open| open.reason == cause.name() && open.nodes.contains(node))
        });
        if let Some(lines) = lost.map(|incident| &incident.log).or(own) {
            finding.log = logs::tail(&lines.join("\n"));
        }
    }
}

fn halted_step(rollout: &Rollout, pod: &Pod) -> Option<LogSource> {
    let is_old = || pod.metadata.creation_timestamp.is_none_or(|made| rollout.facts.is_older(made, LONG_WAIT));
    LogSource::of(pod, containers::current(pod)?).filter(|source| !source.running || is_old())
}
