//! From a snapshot to a report.

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::distribution::Distribution;
use crate::facts::{Facts, Unknown};
use crate::model::{Plan, Taint};
use crate::rollout::forecast::forecast;
use crate::rollout::standing::standing;
use crate::rollout::steps::preview;
use crate::rollout::{Rollout, chains, channels, quorum, timing};
use crate::scheduling::{Placement, barring_taints};
use crate::{
    Counts, Finding, Gaps, Group, Key, Kind, NodeVerdict, Options, PlanVerdict, Progress, Reason, Report, Severity,
    Snapshot, fixes, jobs, rules, sort_by_cause, validation,
};

/// Judges every Plan in the snapshot.
pub fn evaluate(snapshot: &Snapshot, options: &Options, now: Timestamp) -> Report {
    evaluate_with(snapshot, &Snapshot::default(), options, now)
}

/// The same, with what was gathered for the needs of an earlier report.
pub fn evaluate_with(snapshot: &Snapshot, gathered: &Snapshot, options: &Options, now: Timestamp) -> Report {
    let resolved = channels::resolve(snapshot, gathered, options, now);
    let mut report = report(&mut Facts::new(&resolved.snapshot, gathered, options, now));
    report.needs.extend(resolved.needs);
    report.not_checked.extend(resolved.not_checked);
    report.not_checked.sort();
    report
}

pub(crate) fn report(facts: &mut Facts) -> Report {
    let (options, plans): (_, Vec<&Plan>) = (facts.options, facts.plans().collect());
    for plan in plans.iter().filter(|plan| Distribution::of_plan(plan).is_some()) {
        let selected = facts.selection_of(plan).map(|own| own.selected.clone());
        for (index, _) in selected.into_iter().flatten() {
            facts.nodes[index].kubernetes_plans.push(plan);
        }
    }
    let (facts, placement) = (&*facts, Placement::new(facts));
    let rollouts: Vec<Rollout> =
        plans.iter().filter_map(|plan| Some(Rollout::new(&placement, plan, facts.selection_of(plan)?))).collect();

    let mut verdicts: Vec<PlanVerdict> = rollouts.iter().map(judge).collect();
    chains::follow_chains(&rollouts, &mut verdicts);
    let common: Vec<Unknown> = facts.has_nodes().err().into_iter().chain(facts.unread()).collect();
    let mut not_checked: BTreeSet<_> = common.iter().map(|unknown| unknown.entry(facts, None)).collect();
    for (rollout, verdict) in rollouts.iter().zip(&mut verdicts) {
        jobs::last_words::quote_steps(rollout, &mut verdict.findings);
        jobs::last_words::recall(rollout, &mut verdict.findings);
        let (key, unknowns) = (rollout.plan.metadata.key(), rollout.unknowns.take());
        chains::blame_prepare(verdict);
        jobs::offer_retries(rollout, verdict);
        quorum::caution_fixes(rollout, &mut verdict.findings);
        rank(&mut verdict.findings, options, Some(&key));
        tally(rollout, verdict);
        let lack =
            |kind| common.iter().chain(&unknowns).find(|own| own.kind == Some(kind)).map(|own| own.entry(facts, None));
        verdict.gaps = Gaps { nodes: lack(Kind::Node), jobs: lack(Kind::Job) };
        verdict.standing = facts.policy.standing.then(|| standing(rollout, verdict));
        not_checked.extend(
            unknowns
                .iter()
                .filter(|own| !common.contains(own))
                .map(|unknown| unknown.entry(facts, Some(&key.to_string()))),
        );
    }
    let broken = facts.undecodable().filter(|(kind, ..)| *kind == Kind::Plan);
    verdicts.extend(broken.map(|(_, key, why)| undecodable(facts, key, why)));
    verdicts.sort_by(|a, b| (&a.namespace, &a.name).cmp(&(&b.namespace, &b.name)));

    let mut findings = rules::check_cluster(facts, &rollouts);
    rank(&mut findings, options, None);
    Report {
        cluster: None,
        taken_at: None,
        plans: verdicts,
        findings,
        not_checked: not_checked.into_iter().collect(),
        changes: None,
        needs: facts.needs(),
        valid_until: facts.valid_until(),
    }
}

/// What can be said of a Plan without knowing how the others fare.
fn judge(rollout: &Rollout) -> PlanVerdict {
    let mut findings = rules::check(rollout);
    if !rollout.facts.is_draft() {
        fixes::prove(rollout, &mut findings);
    }
    let jobs = jobs::diagnose(rollout, &mut findings);
    drop_explained_stall(&mut findings);
    let key = rollout.plan.metadata.key();
    rank(&mut findings, rollout.facts.options, Some(&key));
    PlanVerdict { namespace: key.namespace, name: key.name, findings, jobs, ..PlanVerdict::default() }
}

/// The net under every other rule is for a halt that none of them explains.
fn drop_explained_stall(findings: &mut Vec<Finding>) {
    let Some(at) = findings.iter().position(|found| found.reason == Reason::RolloutStalled) else { return };
    let explains = |other: &Finding| {
        let here = other.halts || other.nodes.is_empty() || findings[at].nodes.iter().any(|node| other.names(node));
        let stops_suc = matches!(other.reason, Reason::HostnameMismatch | Reason::PlatformMismatch) && other.blocks();
        other.reason == Reason::ControllerUnavailable
            || stops_suc
            || (other.reason != Reason::RolloutStalled && other.blocks() && here)
    };
    if findings.iter().any(explains) {
        findings.remove(at);
    }
}

fn undecodable(facts: &Facts, key: &Key, why: &str) -> PlanVerdict {
    let mut findings = vec![validation::undecodable(facts, key, why)];
    rank(&mut findings, facts.options, Some(key));
    PlanVerdict { namespace: key.namespace.clone(), name: key.name.clone(), findings, ..PlanVerdict::default() }
}

/// Applies `--ignore`, and puts the root cause first.
pub(crate) fn rank(findings: &mut [Finding], options: &Options, plan: Option<&Key>) {
    for finding in
        findings.iter_mut().filter(|found| found.severity > Severity::Info && options.accepts(found.reason, plan))
    {
        finding.accepted = Some(std::mem::replace(&mut finding.severity, Severity::Info));
    }
    sort_by_cause(findings, |finding| (finding.severity, finding.reason, &finding.nodes));
}

/// Fills in the counts, the forecast and the verdict on each node.
fn tally(rollout: &Rollout, verdict: &mut PlanVerdict) {
    let selected = &rollout.selection.selected;
    let halted = verdict.findings.iter().any(|finding| finding.halts && finding.blocks());
    let mut stalled = vec![false; selected.len()];
    let mut blocked_by: Vec<Vec<Reason>> = vec![Vec::new(); selected.len()];
    for finding in &verdict.findings {
        let position = |name: &String| rollout.selection.position(rollout.facts.node(name)?.index);
        let places: Vec<usize> = match (finding.blocks() && finding.stalls, finding.halts) {
            (false, _) => continue,
            (true, true) => (0..selected.len()).collect(),
            (true, false) => finding.nodes.iter().filter_map(position).collect(),
        };
        for place in places {
            stalled[place] |= !rollout.has_escaped(finding, rollout.node_at(place));
            blocked_by[place].push(finding.reason);
        }
    }

    let count = |wanted: Progress| selected.iter().filter(|(_, progress)| *progress == wanted).count();
    verdict.counts = Counts {
        selected: selected.len(),
        upgraded: count(Progress::Upgraded),
        applying: count(Progress::Applying),
        blocked: blocked_by.iter().filter(|reasons| !reasons.is_empty()).count(),
    };
    verdict.confirmed = rollout.confirmed();
    verdict.left_out = rollout.selection.disabled.iter().map(|at| rollout.facts.nodes[*at].name().into()).collect();
    (verdict.versions, verdict.timing) = (rollout.versions(), timing::timing(rollout, halted));
    if rollout.facts.is_draft() {
        return;
    }
    let unrendered = |path: &&str| rollout.plan.is_unrendered(path);
    let unknown = ["spec.nodeSelector", "spec.tolerations", "spec.concurrency"].iter().any(unrendered);
    if !unknown && !rollout.facts.nodes.is_empty() {
        verdict.forecast = Some(forecast(rollout, &stalled, halted));
        verdict.preview = rollout.facts.options.preview.then(|| preview(rollout, &verdict.findings));
    }
    if rollout.facts.policy.node_verdicts {
        verdict.nodes = node_verdicts(rollout, blocked_by);
    }
}

fn node_verdicts(rollout: &Rollout, blocked_by: Vec<Vec<Reason>>) -> Vec<NodeVerdict> {
    let unsure = rollout.plan.is_unrendered("spec.tolerations");
    let verdicts = rollout.nodes().zip(blocked_by).map(|(node, mut blocked_by)| {
        let taints = barring_taints(&node, &rollout.tolerations);
        let tainted = !taints.is_empty();
        // A passing taint bars the pod even where it is no cause for alarm.
        if !unsure && taints.into_iter().any(Taint::is_lifecycle) {
            blocked_by.push(Reason::NodeUnavailable);
        }
        blocked_by.sort_unstable();
        blocked_by.dedup();
        // Taints are judged above, against today's Plan; with the other two, the scheduler binds the pod all the same.
        let judged = [Reason::UntoleratedTaint, Reason::NodeUnavailable, Reason::HostnameMismatch];
        let refused = blocked_by.iter().any(|reason| reason.entry().group == Group::Start && !judged.contains(reason));
        let schedulable = (refused || !(tainted && unsure)).then_some(!refused && !tainted);
        NodeVerdict { name: node.name().into(), schedulable, progress: node.progress, blocked_by }
    });
    verdicts.collect()
}
