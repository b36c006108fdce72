//! From objects to a report, in three phases: judge each Plan alone, link the Plans that wait for each other, and
//! complete each verdict.

use std::collections::BTreeSet;

use jiff::Timestamp;
use planwatch_cluster::{Key, Kind, Mode, Unknown};
use planwatch_scheduler::Placement;

use crate::aftermath::visits::visits;
use crate::context::Context;
use crate::drains::webhooks::redirect_refusals;
use crate::fixes::prove::prove;
use crate::fixes::quorum::caution_fixes;
use crate::jobs::diagnose::{diagnose, offer_retries};
use crate::jobs::last_words;
use crate::objects::basis::{Answers, Basis};
use crate::objects::table::Objects;
use crate::options::Options;
use crate::report::catalogue::Trait;
use crate::report::finding::Finding;
use crate::report::not_checked::{Gaps, NotChecked};
use crate::report::verdict::{PlanVerdict, Report};
use crate::rollout::base::Rollout;
use crate::rollout::standing::standing;
use crate::rollout::tally::tally;
use crate::rollout::{chains, channels, risks};
use crate::{rules, validation};

/// Judges every Plan among the objects.
pub fn evaluate(objects: &Objects, options: &Options, now: Timestamp) -> Report {
    evaluate_with(Basis { objects, answers: &Answers::default(), mode: Mode::default(), now }, options)
}

/// The same, with what was fetched for the needs of an earlier report.
pub fn evaluate_with(basis: Basis, options: &Options) -> Report {
    let resolved = channels::resolve(basis, options);
    let mut report = report(&Context::new(Basis { objects: &resolved.objects, ..basis }, options));
    report.needs.extend(resolved.needs);
    report.not_checked.extend(resolved.not_checked);
    report.not_checked.sort();
    report
}

pub(crate) fn report<'a>(facts: &'a Context<'a>) -> Report {
    let placement = Placement::new(facts);
    let rollout = |plan| Some(Rollout::new(facts, &placement, plan, facts.selection_of(plan)?));
    let rollouts: Vec<Rollout> = facts.plans().filter_map(rollout).collect();
    let mut plans: Vec<PlanVerdict> = rollouts.iter().map(judge).collect();
    chains::follow_chains(&rollouts, &mut plans);

    let common: Vec<Unknown> = facts.has_nodes().err().into_iter().chain(facts.unread()).collect();
    let mut not_checked: BTreeSet<_> = common.iter().map(|unknown| facts.not_checked(unknown, None)).collect();
    for (rollout, verdict) in rollouts.iter().zip(&mut plans) {
        not_checked.extend(complete(rollout, verdict, &common));
    }
    let broken = facts.undecodable().filter(|(kind, ..)| *kind == Kind::Plan);
    plans.extend(broken.map(|(_, key, why)| undecodable(facts, key, why)));
    plans.sort_by(|a, b| (&a.namespace, &a.name).cmp(&(&b.namespace, &b.name)));

    let mut findings = rules::check_cluster(facts, &rollouts);
    facts.options.rank(&mut findings, None);
    let (not_checked, needs, valid_until) = (Vec::from_iter(not_checked), facts.needs(), facts.valid_until());
    Report { plans, findings, not_checked, needs, valid_until, ..Report::default() }
}

/// What can be said of a Plan without knowing how the others fare.
fn judge(rollout: &Rollout) -> PlanVerdict {
    let mut findings = rules::check(rollout);
    if !rollout.facts.is_draft() {
        prove(rollout, &mut findings);
    }
    let jobs = diagnose(rollout, &mut findings);
    redirect_refusals(&mut findings);
    drop_explained_stall(&mut findings);
    let key = rollout.plan.metadata.key();
    rollout.facts.options.rank(&mut findings, Some(&key));
    PlanVerdict { namespace: key.namespace, name: key.name, findings, jobs, ..PlanVerdict::default() }
}

/// Adds logs, retries, cautions and totals to the final findings. Returns what could not be checked beyond `common`.
fn complete(rollout: &Rollout, verdict: &mut PlanVerdict, common: &[Unknown]) -> Vec<NotChecked> {
    let (facts, key) = (rollout.facts, verdict.key());
    last_words::quote_steps(rollout, &mut verdict.findings);
    last_words::recall(rollout, &mut verdict.findings);
    chains::blame_prepare(verdict);
    offer_retries(rollout, verdict);
    caution_fixes(rollout, &mut verdict.findings);
    facts.options.rank(&mut verdict.findings, Some(&key));
    tally(rollout, verdict);
    verdict.aftermath = rollout.survey().memory.clone();
    if facts.policy.timeline {
        (verdict.visits, verdict.outages) = (visits(rollout), rollout.survey().outages.clone());
    }
    verdict.risks_passed = risks::passed(rollout);

    let unknowns = rollout.unknowns.take();
    let lack = |kind| {
        common
            .iter()
            .chain(&unknowns)
            .find(|unknown| unknown.kind == Some(kind))
            .map(|unknown| facts.not_checked(unknown, None))
    };
    verdict.gaps = Gaps { nodes: lack(Kind::Node), jobs: lack(Kind::Job) };
    verdict.standing = facts.policy.standing.then(|| standing(rollout, verdict));
    let of_this_plan = unknowns.iter().filter(|unknown| !common.contains(unknown));
    of_this_plan.map(|unknown| facts.not_checked(unknown, Some(&key.to_string()))).collect()
}

/// That SUC makes no progress is only a symptom, if another finding explains it.
fn drop_explained_stall(findings: &mut Vec<Finding>) {
    let is_stall = |found: &Finding| found.reason.has(Trait::Symptom) && !found.reason.needs_a_job();
    let Some(stall) = findings.iter().position(is_stall).map(|at| findings.remove(at)) else { return };
    let explains = |other: &Finding| {
        let is_there = other.halts || other.nodes.is_empty() || stall.nodes.iter().any(|node| other.names(node));
        let stops_suc = other.reason.has(Trait::StopsSuc);
        (stops_suc && other.nodes.is_empty()) || (other.blocks() && (stops_suc || is_there))
    };
    if !findings.iter().any(explains) {
        findings.push(stall);
    }
}

fn undecodable(facts: &Context, key: &Key, why: &str) -> PlanVerdict {
    let mut findings = vec![validation::undecodable(facts, key, why)];
    facts.options.rank(&mut findings, Some(key));
    PlanVerdict { namespace: key.namespace.clone(), name: key.name.clone(), findings, ..PlanVerdict::default() }
}
