//! Gives a finding the last lines of the step that it stopped, and what they mean.

use jiff::SignedDuration;
use planwatch_cluster::{Distribution, LogSource, Unknown, log_tail, text};

use crate::causes::cause::{Cause, StepFailure};
use crate::causes::logs::{Meaning, of_step};
use crate::jobs::memory;
use crate::model::{Job, Pod, Step, UpgradeJob};
use crate::report::catalogue::{Severity, Trait};
use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::report::purpose::Purpose;
use crate::rollout::base::Rollout;
use crate::rollout::slots::last_failure;
use crate::stored::ReportedFinding;
use crate::wording::not_checked;

/// A step that runs is worth quoting once its pod is this old.
const LONG_WAIT: SignedDuration = SignedDuration::from_mins(1);
/// Each log is a request to a kubelet, and a Plan may fail on hundreds of nodes at once.
const MOST_JOBS: usize = 5;

/// The last lines, and the sentence for them if one is known.
fn read(rollout: &Rollout, job: &Job, source: &LogSource) -> Option<(Vec<String>, Option<Meaning>)> {
    let log = rollout.ask(rollout.facts.log(source)).filter(|log| !log.is_empty())?;
    let container = job.spec.template.spec.all_containers().find(|container| container.name == source.container);
    let is_known = container.is_some_and(|container| Distribution::of_image(&container.image).is_some());
    let meaning = of_step(&source.container, is_known, &log);
    Some((log, meaning))
}

/// A step that failed. What its log means is part of the cause, so nodes that fail differently are told apart.
pub(super) fn failure(
    rollout: &Rollout,
    job: &Job,
    step: Step,
    how: &StepFailure,
    source: Option<LogSource>,
) -> Finding {
    let cause = |meaning| Cause::StepFailed { step, how: how.clone(), meaning };
    let Some(source) = source else {
        let pods = text::shell(&format!("job-name={}", job.metadata.name));
        let namespace = text::shell(&job.metadata.namespace);
        let command = format!("kubectl -n {namespace} describe pods -l {pods}");
        let fix = Fix::command(Purpose::SeeKubeletError, command);
        return Finding::new(cause(None)).fix([fix]);
    };
    let has_failed = |other: &&&Job| rollout.facts.pods_of(other).iter().any(|pod| pod.status.phase == "Failed");
    let before = rollout.jobs.iter().take_while(|other| other.metadata.name != job.metadata.name);
    let is_read = before.filter(has_failed).take(MOST_JOBS).count() < MOST_JOBS;
    if !is_read {
        rollout.unknowns.add(Unknown::of_plan("Logs", not_checked::many_logs(MOST_JOBS)));
    }
    // Each try has a log of its own. The cause must not come and go while the next one is fetched.
    let recalled = || memory::recall(rollout, job, Meaning::ALL.iter().copied(), |meaning| cause(Some(meaning)));
    let (log, meaning) =
        is_read.then(|| read(rollout, job, &source)).flatten().unwrap_or_else(|| (Vec::new(), recalled()));
    Finding { log, ..Finding::new(cause(meaning)) }.fix([Fix::command(Purpose::ReadLog, source.command())])
}

/// Adds a step's words to the findings that the objects alone gave, where a step has failed or long waited on them.
pub(crate) fn quote_steps(rollout: &Rollout, findings: &mut [Finding]) {
    for finding in findings.iter_mut().filter(|found| found.own_severity() > Severity::Info) {
        let logged = |found: &Trait| if let Trait::Logged(first, last) = *found { Some(first..=last) } else { None };
        let Some(steps) = finding.reason.entry().traits.iter().find_map(logged) else { continue };
        let jobs = rollout.jobs.iter().filter(|job| !job.succeeded() && finding.names(job.node()));
        let mut sources = jobs.filter_map(|job| {
            let source = rollout.facts.pods_of(job).into_iter().rev().find_map(|pod| halted_step(rollout, pod))?;
            steps.contains(&Step::of_container(&source.container)).then_some((job, source))
        });
        if let Some((log, meaning)) = sources.next().and_then(|(job, source)| read(rollout, job, &source)) {
            finding.log = log;
            finding.evidence = finding.evidence.take().or(meaning.map(|meaning| meaning.to_string()));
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
        let lost = finding.nodes.iter().filter(|_| finding.reason.has(Trait::AwaitsRetry)).find_map(|node| {
            let cause = last_failure(rollout, node)?.cause?;
            report.status.history.iter().rfind(|open| open.reason == cause.name() && open.nodes.contains(node))
        });
        if let Some(lines) = lost.map(|incident| &incident.log).or(own) {
            finding.log = log_tail(&lines.join("\n"));
        }
    }
}

fn halted_step(rollout: &Rollout, pod: &Pod) -> Option<LogSource> {
    let is_old = || pod.metadata.creation_timestamp.is_none_or(|made| rollout.facts.is_older(made, LONG_WAIT));
    LogSource::of(pod, pod.current_step()?).filter(|source| !source.running || is_old())
}
