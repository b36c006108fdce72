//! Reports on a Plan's Jobs, and makes each one's cause a finding.

use planwatch_cluster::Kind;
use planwatch_scheduler::barring_taints;
use planwatch_suc::Selected;

use crate::aftermath::nodes::went_down_in_upgrade;
use crate::aftermath::visits::visit;
use crate::fixes::retry::retry;
use crate::jobs::draining;
use crate::jobs::examine::examine;
use crate::model::{Job, Step, UpgradeJob};
use crate::report::catalogue::{Reason, Severity, Trait};
use crate::report::finding::Finding;
use crate::report::job::{JobReport, JobState};
use crate::report::past::Visit;
use crate::report::purpose::Purpose;
use crate::report::verdict::PlanVerdict;
use crate::rollout::base::Rollout;

/// Reports on the Plan's Jobs, and makes each one's cause a finding of the Plan.
pub(crate) fn diagnose(rollout: &Rollout, findings: &mut Vec<Finding>) -> Vec<JobReport> {
    let (facts, plan) = (rollout.facts, rollout.plan);
    if rollout.jobs.len() < plan.status.applying.len() {
        rollout.ask(facts.listed(Kind::Job, plan.namespace()));
    }
    let mut reports = Vec::with_capacity(rollout.jobs.len());
    let predicted = findings.len();
    for job in &rollout.jobs {
        let failed = job.failure().is_some();
        // A pod that exists and may not be read is at an unknown step, and past any earlier refusal.
        let unseen = !failed && rollout.facts.is_blind_to_pods() && job.status.active.is_some_and(|pods| pods > 0);
        let (step, cause) = if job.succeeded() {
            (Some(Step::Upgrade), None)
        } else if rollout.selected(job.node()).is_some_and(|node| went_down_in_upgrade(rollout, node)) {
            // Until the node is overdue, it is only restarting.
            let is_lost = |found: &&Finding| found.reason == Reason::NodeDidNotReturn && found.names(job.node());
            let lost = findings.iter().find(is_lost).map(|found| Finding::new(found.cause.clone()));
            (Some(Step::Upgrade), lost.or_else(|| failed.then(|| examine(rollout, job).1).flatten()))
        } else if unseen {
            (None, None)
        } else {
            let (step, cause) = examine(rollout, job);
            (Some(step), cause.filter(|cause| failed || !is_of_a_restart(rollout, job, cause)))
        };
        let state = match &cause {
            _ if job.succeeded() => JobState::Succeeded,
            _ if failed => JobState::Failed,
            Some(_) => JobState::Stuck,
            None => JobState::Running,
        };
        let finished = job.finish().and_then(|finish| finish.last_transition_time);
        let mut report = JobReport {
            name: job.metadata.name.clone(),
            uid: job.metadata.uid.clone(),
            node: job.node().into(),
            state,
            step,
            cause: cause.as_ref().map(|cause| cause.reason),
            message: cause.as_ref().map(|cause| cause.detail.clone()).unwrap_or_default(),
            created: job.metadata.creation_timestamp,
            finished,
            seconds: visit(rollout, job).and_then(|visit| Visit { end: visit.upgraded, ..visit }.seconds()),
            fingerprint: cause.as_ref().map(Finding::fingerprint),
            waits_for: Vec::new(),
            omitted_pods: 0,
            deadline: None,
        };
        if step == Some(Step::Drain) {
            draining::watch(rollout, job, &mut report);
        }
        if let Some(mut cause) = cause {
            if failed {
                draining::blame(&report, &mut cause);
            }
            // SUC leaves a Job behind when its node drops out of the Plan. It stops nothing any more.
            if !rollout.facts.nodes.is_empty() && rollout.selected(job.node()).is_none_or(Selected::is_upgraded) {
                cause.severity = Severity::Info;
            } else if failed {
                // Whatever the cause, the node keeps its slot, and nothing tries it again.
                cause.severity = Severity::Error;
            }
            absorb(findings, predicted, Finding { urgent: failed, ..cause }, job.node());
        }
        reports.push(report);
    }
    reports.sort_by(|a, b| (&a.node, &a.name).cmp(&(&b.node, &b.name)));
    reports
}

/// Gives the cause of each failed Job the retry that works while that Job exists.
pub(crate) fn offer_retries(rollout: &Rollout, verdict: &mut PlanVerdict) {
    for finding in verdict.findings.iter_mut().filter(|finding| finding.blocks()) {
        let is_cost = |job: &&JobReport| {
            job.state == JobState::Failed && job.cause == Some(finding.reason) && finding.names(&job.node)
        };
        let failed: Vec<&str> = verdict.jobs.iter().filter(is_cost).map(|job| &*job.node).collect();
        let is_open = |name: &&str| {
            rollout.facts.node(name).is_some_and(|node| barring_taints(node, &rollout.tolerations).is_empty())
        };
        if let Some(mut fix) = (!failed.is_empty()).then(|| retry(rollout.plan, &failed)) {
            if finding.reason.has(Trait::OnlyBarsNewPods) && failed.iter().all(is_open) {
                fix.description = Purpose::RetryNowTaintIsGone.to_string();
            }
            finding.fixes.push(fix);
        }
    }
}

/// While an upgrade restarts a node, a pod that has died or finds no place there shows nothing more than that.
fn is_of_a_restart(rollout: &Rollout, job: &Job, cause: &Finding) -> bool {
    let facts = rollout.facts;
    cause.reason.has(Trait::NormalInRestart)
        && facts.is_upgrading(job.node())
        && facts.node(job.node()).is_some_and(|node| node.not_ready().is_some())
}

/// Joins a Job's cause to the finding that says the same. The first `predicted` findings came from the rules.
fn absorb(findings: &mut Vec<Finding>, predicted: usize, mut cause: Finding, node: &str) {
    let foreseen = |known: &Finding| known.reason == cause.reason && known.names(node);
    if let Some(known) =
        findings[..predicted].iter_mut().find(|known| foreseen(known) && known.severity >= cause.severity)
    {
        known.urgent |= cause.urgent;
        return;
    }
    // What was a warning for this node has now come true. Its fixes are proven already.
    if let Some(known) = findings[..predicted].iter_mut().find(|known| foreseen(known) && known.cause.is(&cause.cause))
    {
        cause.fixes.clone_from(&known.fixes);
        known.nodes.retain(|named| named != node);
        if known.nodes.is_empty() {
            *known = cause.on([node]);
            return;
        }
        *known = known.clone().on([]);
    }
    let same = |known: &&mut Finding| known.severity == cause.severity && known.cause.is(&cause.cause);
    match findings.iter_mut().find(same) {
        Some(known) => *known = Finding { urgent: known.urgent || cause.urgent, ..known.clone() }.on([node]),
        None => findings.push(cause.on([node])),
    }
}
