//! Plans that wait in `prepare` for a Plan that will not get there. This runs once every Plan has been judged alone.

use planwatch_cluster::{NodeView, Release};
use planwatch_suc::{Selected, Selection, waiting};

use crate::causes::cause::{Aside, Cause};
use crate::context::Context;
use crate::fixes::commands::patched;
use crate::model::{Plan, Step, UpgradeJob};
use crate::report::catalogue::Trait;
use crate::report::finding::{CausedBy, Finding};
use crate::report::job::{JobReport, JobState};
use crate::report::verdict::PlanVerdict;
use crate::rollout::base::Rollout;
use crate::rollout::prepare::finding;

/// Gives each Plan that waits for a blocked one the root cause, through any depth.
pub(crate) fn follow_chains(rollouts: &[Rollout], verdicts: &mut [PlanVerdict]) {
    let follow_one = |(start, rollout): (usize, &Rollout)| {
        let has_own = verdicts[start].findings.iter().any(|found| is_in_prepare(found) && !is_deadline(found));
        if has_own { None } else { follow(rollouts, verdicts, start, rollout) }
    };
    let found: Vec<Option<Finding>> = rollouts.iter().enumerate().map(follow_one).collect();
    for (start, found) in found.iter().enumerate().filter(|(start, _)| rollouts[*start].plan.waits_for().is_some()) {
        withdraw_patches(rollouts, verdicts, start, found.as_ref());
    }
    for (verdict, finding) in verdicts.iter_mut().zip(found) {
        // A wait that never ends is the deeper cause.
        verdict.findings.retain(|found| !(is_deadline(found) && finding.as_ref().is_some_and(Finding::blocks)));
        verdict.findings.extend(finding);
    }
}

fn is_deadline(finding: &Finding) -> bool {
    matches!(finding.cause, Cause::AwaitsPastDeadline { .. })
}

fn is_in_prepare(finding: &Finding) -> bool {
    finding.reason.has(Trait::Logged(Step::Prepare, Step::Prepare))
}

/// A patch is first proven on its Plan alone. One that would leave the Plan waiting for ever, where it does not
/// already, is no fix.
fn withdraw_patches(rollouts: &[Rollout], verdicts: &mut [PlanVerdict], start: usize, chained: Option<&Finding>) {
    let rollout = &rollouts[start];
    let mut findings = std::mem::take(&mut verdicts[start].findings);
    let own = findings.iter().find(|found| is_in_prepare(found) && found.blocks()).cloned();
    let before = chained.or(own.as_ref());
    // A taint's patches add no node and change no version, and there may be two for each of many pools.
    for finding in findings.iter_mut().filter(|finding| !finding.reason.has(Trait::OnlyBarsNewPods)) {
        let known = before.filter(|_| !is_in_prepare(finding));
        finding.fixes.retain(|fix| {
            let Some(plan) = fix.patch.as_ref().and_then(|patch| patched(rollout.plan, patch)) else { return true };
            let selection = Selection::new(&plan, &rollout.facts.nodes);
            let after =
                follow(rollouts, verdicts, start, &Rollout::new(rollout.facts, rollout.placement, &plan, &selection));
            after.is_none_or(|after| known.is_some_and(|known| after.nodes.iter().all(|node| known.names(node))))
        });
    }
    verdicts[start].findings = findings;
}

/// `rollout` is the Plan at `start`, or that Plan with a patch on trial.
fn follow(rollouts: &[Rollout], verdicts: &[PlanVerdict], start: usize, rollout: &Rollout) -> Option<Finding> {
    let next = |at: usize| {
        let plan = if at == start { rollout.plan } else { rollouts[at].plan };
        let wanted = (plan.namespace(), plan.waits_for()?);
        rollouts.binary_search_by_key(&wanted, |other| (other.plan.namespace(), other.plan.name())).ok()
    };
    let first = next(start)?;
    if waiting(rollout).next().is_none() || rollout.plan.is_unrendered("spec.prepare") {
        return None;
    }
    let lagging = lagging_servers(rollout, &verdicts[start].jobs);
    let mut root: Option<(usize, &Finding)> = None;
    let mut path = Vec::new();
    let mut at = Some(first);
    while let Some(here) = at.filter(|here| *here != start && !path.contains(here)) {
        path.push(here);
        let upstream = &rollouts[here];
        let stops = |cause: &&Finding| {
            let is_awaited = |node: Selected| {
                if cause.reason.has(Trait::KeepsOldVersion) {
                    node.is_control_plane() && !is_on_version(rollout, &node)
                } else {
                    cause.stalls && !node.is_upgraded() && !upstream.has_escaped(cause, node)
                }
            };
            let stalls = cause.nodes.iter().any(|node| upstream.selected(node).is_some_and(is_awaited));
            let never_starts = cause.halts && upstream.remaining().any(|node| !is_on_version(rollout, &node));
            let misses = !lagging.is_empty() && cause.reason.has(Trait::MissesNodes);
            cause.blocks() && (stalls || never_starts || misses)
        };
        // The deepest cause is the root, but an accepted one hides none that is not.
        if let Some(cause) = verdicts[here].findings.iter().find(stops)
            && root.is_none_or(|(_, nearer)| cause.severity >= nearer.severity)
        {
            root = Some((path.len(), cause));
        }
        // A Plan with nothing left to do waits for nobody.
        at = next(here).filter(|_| upstream.remaining().next().is_some());
    }

    if let Some((depth, cause)) = root {
        let plans = path[..depth].iter().map(|at| rollouts[*at].plan.name().into()).collect();
        let waits = Cause::AwaitsBlockedPlan {
            plans,
            root: cause.cause.clone().into(),
            root_nodes: Aside(cause.nodes.clone()),
        };
        let plan = rollouts[path[depth - 1]].plan.metadata.key().to_string();
        let caused_by = Some(CausedBy { plan, reason: cause.reason, fingerprint: cause.fingerprint() });
        // To accept a cause is to accept the wait for it.
        let Finding { severity, accepted, urgent, .. } = *cause;
        let timed_on = if cause.timed_on.is_empty() { cause.nodes.clone() } else { cause.timed_on.clone() };
        return Some(Finding { severity, accepted, caused_by, urgent, timed_on, ..finding(rollout, waits) });
    }
    let version = Release::parse(&rollout.plan.version())?;
    let mut others = rollout.facts.kubernetes_plans(lagging.first()?).iter();
    let other = others.find(|other| other.metadata.key() != rollout.plan.metadata.key());
    let instead = other.map(|other| (other.name().into(), other.installs().filter(|installed| *installed != version)));
    let servers = lagging.iter().map(|node| node.name().into()).collect();
    Some(finding(rollout, Cause::AwaitsLaggingServers { version, servers, instead }))
}

fn is_on_version(rollout: &Rollout, node: &Selected) -> bool {
    node.kubelet.is_some() && node.kubelet == Release::parse(&rollout.plan.version())
}

/// The control-plane nodes that are off the Plan's version, and that no other Plan may bring to it.
fn lagging_servers<'a>(rollout: &Rollout<'a>, jobs: &[JobReport]) -> Vec<&'a NodeView<'a>> {
    let plan = rollout.plan;
    let unsure = rollout
        .facts
        .plans()
        .any(|other| other.is_unrendered("spec.nodeSelector") || other.is_unrendered("spec.upgrade"));
    let Some(version) = Release::parse(&plan.version()).filter(|_| !unsure) else { return Vec::new() };
    let may_install = |other: &Plan, node: &NodeView| {
        other.metadata.key() != plan.metadata.key()
            && !has_given_up(rollout.facts, other, node, jobs)
            && other.installs().is_none_or(|installed| installed == version)
    };
    let servers = rollout.facts.nodes.iter().filter(|node| node.is_control_plane());
    let off = servers.filter(|node| node.kubelet.as_ref().is_some_and(|kubelet| *kubelet != version));
    off.filter(|node| !rollout.facts.kubernetes_plans(node).iter().any(|other| may_install(other, node))).collect()
}

/// Whether `plan` counts a server on the old version as upgraded, while one of the `waiting` Jobs is seen in `prepare`.
/// As long as the server's own Job exists, its kubelet may be about to restart, unless the wait has outlasted a Job.
fn has_given_up(facts: &Context, plan: &Plan, server: &NodeView, waiting: &[JobReport]) -> bool {
    let is_recent = || facts.jobs_of(plan).iter().any(|job| job.node() == server.name());
    plan.hash().is_some_and(|hash| server.metadata.label(&plan.hash_label()) == Some(hash))
        && waiting.iter().any(|job| job.step == Some(Step::Prepare) && (job.state == JobState::Failed || !is_recent()))
}

/// A pod that sits in `prepare` is stuck once the wait is known to be endless, which only the chain shows.
pub(crate) fn blame_prepare(verdict: &mut PlanVerdict) {
    let Some(wait) = verdict.findings.iter().find(|found| is_in_prepare(found) && found.blocks()).cloned() else {
        return;
    };
    let waiting = |job: &&mut JobReport| {
        let seen_there = job.step == Some(Step::Prepare) && job.cause.is_none_or(|cause| cause.has(Trait::Symptom));
        // Where nothing else stopped a pod that is gone, this wait did.
        let vanished =
            job.state == JobState::Failed && job.fingerprint == Some(Cause::FailedWithoutEvidence.fingerprint());
        (seen_there || vanished) && wait.names(&job.node)
    };
    for job in verdict.jobs.iter_mut().filter(waiting) {
        if job.state == JobState::Running {
            job.state = JobState::Stuck;
        }
        (job.step, job.cause, job.message) = (Some(Step::Prepare), Some(wait.reason), wait.detail.clone());
        job.fingerprint = Some(wait.fingerprint());
    }
    let jobs = &verdict.jobs;
    verdict.findings.retain(|found| {
        !(found.reason.has(Trait::Symptom) && found.reason.needs_a_job())
            || jobs.iter().any(|job| job.cause == Some(found.reason) && found.names(&job.node))
    });
    let failed = jobs.iter().any(|job| job.state == JobState::Failed && job.cause == Some(wait.reason));
    verdict.findings.iter_mut().filter(|found| found.reason == wait.reason).for_each(|found| found.urgent |= failed);
}
