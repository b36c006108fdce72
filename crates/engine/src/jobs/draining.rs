//! What a Job's drain waits for.

use jiff::SignedDuration;
use planwatch_cluster::{Kind, Scope, text};
use planwatch_drain::observe;

use crate::jobs::memory::earlier;
use crate::model::{Job, UpgradeJob};
use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::report::job::{AwaitedPod, JobReport, JobState};
use crate::report::purpose::Purpose;
use crate::rollout::base::Rollout;
use crate::wording::drain::wait;
use crate::wording::evidence;

const MOST_NAMED: usize = 5;

/// Fills in the pods and the deadline of a Job in its drain step.
pub(super) fn watch(rollout: &Rollout, job: &Job, report: &mut JobReport) {
    let (facts, is_failed) = (rollout.facts, report.state == JobState::Failed);
    let Some((node, options)) = facts.node(job.node()).zip(rollout.plan.drain_options()) else { return };
    let started = job.status.start_time.or(job.metadata.creation_timestamp);
    let deadline = started.zip(job.spec.active_deadline_seconds).filter(|_| !is_failed);
    report.deadline = deadline.and_then(|(start, seconds)| start.checked_add(SignedDuration::from_secs(seconds)).ok());
    // The pods that held a failed drain may have gone since.
    if let Some(earlier) = earlier(rollout, job).filter(|earlier| is_failed && !earlier.waits_for.is_empty()) {
        (report.waits_for, report.omitted_pods) = (earlier.waits_for.clone(), earlier.omitted_pods);
    } else if node.spec.unschedulable {
        rollout.ask(facts.all(Kind::Pod, Scope::Node(node.name().into())));
        let pods = observe(facts, node, &options);
        let named = pods.iter().take(MOST_NAMED).map(|(pod, why)| AwaitedPod { pod: pod.to_string(), why: wait(why) });
        (report.waits_for, report.omitted_pods) = (named.collect(), pods.len().saturating_sub(MOST_NAMED));
    }
}

/// Names the pod that held a failed drain, in a finding that does not name one.
pub(super) fn blame(report: &JobReport, finding: &mut Finding) {
    let Some(first) = report.waits_for.first() else { return };
    if let Some((namespace, name)) = first.pod.split_once('/').filter(|_| finding.evidence.is_none()) {
        finding.evidence = evidence::held_drain(report);
        let command = format!("kubectl -n {} describe {}", text::shell(namespace), text::shell(&format!("pod/{name}")));
        let purpose = Purpose::SeeWhatHoldsPod { pod: first.pod.clone() };
        finding.fixes.push(Fix::command(purpose, command));
    }
}
