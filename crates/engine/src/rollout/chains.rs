//! Plans that wait in `prepare` for a Plan that will not get there. This runs once every Plan has been judged alone.

use crate::distribution::Release;
use crate::facts::{Facts, NodeView};
use crate::model::Plan;
use crate::rollout::prepare::{finding, waiting};
use crate::rollout::{Rollout, Selected, Selection, prepare_deadline};
use crate::{Finding, JobReport, JobState, PlanVerdict, Reason, Step, patched, text};

/// Gives each Plan that waits for a blocked one the root cause, through any depth.
pub(crate) fn follow_chains(rollouts: &[Rollout], verdicts: &mut [PlanVerdict]) {
    let follow_one = |(start, rollout): (usize, &Rollout)| {
        let has_own =
            verdicts[start].findings.iter().any(|own| own.reason == Reason::PrepareBlocked && !is_of_time(own));
        if has_own { None } else { follow(rollouts, verdicts, start, rollout) }
    };
    let found: Vec<Option<Finding>> = rollouts.iter().enumerate().map(follow_one).collect();
    for (start, found) in found.iter().enumerate().filter(|(start, _)| rollouts[*start].plan.waits_for().is_some()) {
        withdraw_patches(rollouts, verdicts, start, found.as_ref());
    }
    for (verdict, finding) in verdicts.iter_mut().zip(found) {
        // A wait that never ends is the deeper cause.
        verdict.findings.retain(|own| !(is_of_time(own) && finding.as_ref().is_some_and(Finding::blocks)));
        verdict.findings.extend(finding);
    }
}

fn is_of_time(finding: &Finding) -> bool {
    finding.reason == Reason::PrepareBlocked && finding.field == prepare_deadline::FIELD
}

/// A patch is first proven on its Plan alone. One that would leave the Plan waiting for ever, where it does not
/// already, is no fix.
fn withdraw_patches(rollouts: &[Rollout], verdicts: &mut [PlanVerdict], start: usize, chained: Option<&Finding>) {
    let rollout = &rollouts[start];
    let mut findings = std::mem::take(&mut verdicts[start].findings);
    let own = findings.iter().find(|own| own.reason == Reason::PrepareBlocked && own.blocks()).cloned();
    let before = chained.or(own.as_ref());
    // A taint's patches add no node and change no version, and there may be two for each of many pools.
    for finding in findings.iter_mut().filter(|finding| finding.reason != Reason::UntoleratedTaint) {
        let known = before.filter(|_| finding.reason != Reason::PrepareBlocked);
        finding.fixes.retain(|fix| {
            let Some(plan) = fix.patch.as_ref().and_then(|patch| patched(rollout.plan, patch)) else { return true };
            let selection = Selection::new(&plan, &rollout.facts.nodes);
            let after = follow(rollouts, verdicts, start, &Rollout::new(rollout.placement, &plan, &selection));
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
            let is_awaited = |node: Selected| match cause.reason {
                Reason::UpgradeNotApplied => node.is_control_plane() && !is_on_version(rollout, &node),
                _ => cause.stalls && !node.is_upgraded() && !upstream.has_escaped(cause, node),
            };
            let stalls = cause.nodes.iter().any(|node| upstream.selected(node).is_some_and(is_awaited));
            let never_starts = cause.halts && upstream.remaining().any(|node| !is_on_version(rollout, &node));
            let misses =
                !lagging.is_empty() && matches!(cause.reason, Reason::LegacyRoleLabel | Reason::NoNodesSelected);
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
        let names: Vec<&str> = path[..depth].iter().map(|at| rollouts[*at].plan.name()).collect();
        let detail = format!(
            "prepare waits for {}, which is blocked by {} ({})",
            names.join(", which waits for "),
            cause.reason,
            cause.message.trim_end_matches('.')
        );
        // To accept a cause is to accept the wait for it.
        let Finding { severity, accepted, urgent, .. } = *cause;
        let root_nodes = if cause.root_nodes.is_empty() { cause.nodes.clone() } else { cause.root_nodes.clone() };
        return Some(Finding { severity, accepted, urgent, root_nodes, ..finding(rollout, detail + ".") });
    }
    let version = Release::parse(&rollout.plan.version())?;
    let mut others = lagging.first()?.kubernetes_plans.iter();
    let other = others.find(|other| other.metadata.key() != rollout.plan.metadata.key());
    let instead = other.map(|other| match Release::installed_by(other).filter(|installed| *installed != version) {
        Some(installed) => format!(" Plan {} installs {installed}.", other.name()),
        None => format!(" Plan {} counts it as upgraded, though its kubelet is not.", other.name()),
    });
    let names: Vec<&str> = lagging.iter().map(|node| node.name()).collect();
    let detail = format!(
        "prepare waits for every server to run {version}, and no other Plan takes {} there.{}",
        text::some(&names, 3),
        instead.unwrap_or_default()
    );
    Some(finding(rollout, detail))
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
            && Release::installed_by(other).is_none_or(|installed| installed == version)
    };
    let servers = rollout.facts.nodes.iter().filter(|node| node.is_control_plane());
    let off = servers.filter(|node| node.kubelet.as_ref().is_some_and(|kubelet| *kubelet != version));
    off.filter(|node| !node.kubernetes_plans.iter().any(|other| may_install(other, node))).collect()
}

/// Whether `plan` counts a server on the old version as upgraded, while one of the `waiting` Jobs is seen in `prepare`.
/// As long as the server's own Job exists, its kubelet may be about to restart, unless the wait has outlasted a Job.
fn has_given_up(facts: &Facts, plan: &Plan, server: &NodeView, waiting: &[JobReport]) -> bool {
    let is_recent = || facts.jobs_of(plan).iter().any(|job| job.node() == server.name());
    plan.hash().is_some_and(|hash| server.metadata.label(&plan.hash_label()) == Some(hash))
        && waiting.iter().any(|job| job.step == Some(Step::Prepare) && (job.state == JobState::Failed || !is_recent()))
}

/// A pod that sits in `prepare` is stuck once the wait is known to be endless, which only the chain shows.
pub(crate) fn blame_prepare(verdict: &mut PlanVerdict) {
    let Some(wait) =
        verdict.findings.iter().find(|found| found.reason == Reason::PrepareBlocked && found.blocks()).cloned()
    else {
        return;
    };
    let waiting = |job: &&mut JobReport| {
        let seen_there = job.step == Some(Step::Prepare) && matches!(job.cause, None | Some(Reason::DeadlineExceeded));
        // Where nothing else stopped a pod that is gone, this wait did.
        let vanished = job.state == JobState::Failed && job.cause == Some(Reason::Unexplained);
        (seen_there || vanished) && wait.names(&job.node)
    };
    for job in verdict.jobs.iter_mut().filter(waiting) {
        if job.state == JobState::Running {
            job.state = JobState::Stuck;
        }
        (job.step, job.cause, job.message) = (Some(Step::Prepare), Some(wait.reason), wait.detail.clone());
    }
    let jobs = &verdict.jobs;
    verdict.findings.retain(|found| {
        !matches!(found.reason, Reason::DeadlineExceeded | Reason::Unexplained)
            || jobs.iter().any(|job| job.cause == Some(found.reason) && found.names(&job.node))
    });
    let failed = jobs.iter().any(|job| job.state == JobState::Failed && job.cause == Some(wait.reason));
    verdict.findings.iter_mut().filter(|found| found.reason == wait.reason).for_each(|found| found.urgent |= failed);
}
