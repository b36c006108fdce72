//! Where a rollout stands, for a caller that follows it to its end.

use std::collections::HashSet;

use jiff::Timestamp;
use planwatch_cluster::text;
use planwatch_suc::{Progress, Selected};

use crate::aftermath::found::Setback;
use crate::aftermath::nodes::went_down_in_upgrade;
use crate::causes::cause::Cause;
use crate::causes::node::left_cordoned;
use crate::fixes::pause::is_paused;
use crate::model::{Job, UpgradeJob};
use crate::report::catalogue::{Reason, Severity, Trait};
use crate::report::finding::Finding;
use crate::report::fix::Fix;
use crate::report::job::JobState;
use crate::report::purpose::Purpose;
use crate::report::standing::{NodeStanding, Stage, Standing, Uptake};
use crate::report::verdict::PlanVerdict;
use crate::rollout::base::Rollout;
use crate::rollout::uptake::uptake;

pub(crate) fn standing(rollout: &Rollout, verdict: &PlanVerdict) -> Standing {
    let (facts, key, uptake) = (rollout.facts, verdict.key(), uptake(rollout));
    let accepts = |reason| facts.options.accepts(reason, Some(&key));
    let earlier = facts.unfinished_jobs_of(rollout.plan).filter(|job| !job.is_current(rollout.plan));
    let earlier: HashSet<&str> = earlier.filter(|_| !accepts(Reason::StaleJob)).map(Job::node).collect();
    let is_cordoned = |node: Selected| {
        let is_ours = rollout.plan.cordons() && !facts.holds_a_slot(&node) && !accepts(Reason::NodeLeftCordoned);
        node.spec.unschedulable && is_ours
    };
    let is_down = |node: Selected| went_down_in_upgrade(rollout, node) && !accepts(Reason::NodeDidNotReturn);
    let place = |node: Selected| match place(rollout, verdict, node) {
        // The labels on the nodes are those of an earlier spec.
        _ if matches!(uptake, Uptake::Behind(_)) => (Stage::Pending, None),
        (Stage::Done, _) if earlier.contains(node.name()) => (Stage::EarlierJob, None),
        (Stage::Done, _) if is_down(node) => (Stage::Down, None),
        (Stage::Done, _) if is_cordoned(node) => (Stage::Cordoned, None),
        other => other,
    };
    let nodes = rollout.nodes().map(|node| {
        let (stage, since) = place(node);
        NodeStanding { name: node.name().into(), stage, since }
    });
    let nodes: Vec<NodeStanding> = nodes.collect();
    let left: HashSet<&str> = nodes.iter().filter(|node| node.stage != Stage::Done).map(|node| &*node.name).collect();
    let accepts_none = accepts(Reason::NoNodesSelected);
    let obstacle = |found: &Finding| {
        // No node is no success, even where it is no fault of the Plan's.
        let is_empty = found.reason == Reason::NoNodesSelected && !accepts_none;
        let is_held =
            |name: &String| earlier.contains(&**name) || (left.contains(&**name) && rollout.is_held_by(found, name));
        let is_ahead = found.halts || found.nodes.is_empty() || found.nodes.iter().any(is_held);
        let is_harm = found.reason.has(Trait::Harm) && found.accepted.is_none();
        (is_empty || is_harm || (found.is_error() && is_ahead)).then(|| found.clone().severity(Severity::Error))
    };
    let is_through = left.is_empty() && earlier.is_empty() && rollout.plan.status.applying.is_empty();
    let survey = rollout.survey();
    let workloads = survey.setbacks.iter().map(Setback::name).filter(|_| !accepts(Reason::WorkloadRegressed));
    let charts =
        survey.installs.iter().map(|own| format!("chart {}", own.chart)).filter(|_| !accepts(Reason::AddonFailed));
    let unready: Vec<String> = workloads.chain(charts).collect();
    let is_done = is_through && unready.is_empty() && (accepts_none || !nodes.is_empty()) && uptake.doubt().is_none();
    let mut obstacles: Vec<Finding> = verdict.findings.iter().filter(|_| !is_done).filter_map(obstacle).collect();
    let cordoned: Vec<String> =
        nodes.iter().filter(|node| node.stage == Stage::Cordoned).map(|node| node.name.clone()).collect();
    // A node that someone cordons in the middle of a rollout stops no other node.
    if !cordoned.is_empty() && cordoned.len() == left.len() {
        obstacles.push(left_cordoned(cordoned, false).severity(Severity::Error));
    }
    if uptake == Uptake::NoSignOfSuc && obstacles.is_empty() && !accepts(Reason::ControllerUnavailable) {
        obstacles.push(no_sign_of_suc(rollout));
    }
    Standing {
        is_done,
        uptake,
        nodes,
        obstacles,
        unready,
        unchecked: survey.gap.clone(),
        is_paused: is_paused(rollout),
    }
}

fn no_sign_of_suc(rollout: &Rollout) -> Finding {
    let namespace = rollout.plan.namespace();
    let command = format!("kubectl -n {} get deployments,pods", text::shell(namespace));
    Finding::new(Cause::NoSignOfSuc { namespace: namespace.into() })
        .fix([Fix::command(Purpose::SeeWhetherSucRuns, command)])
}

fn place(rollout: &Rollout, verdict: &PlanVerdict, node: Selected) -> (Stage, Option<Timestamp>) {
    let job = rollout.job_on(node.name());
    let report = job.and_then(|job| verdict.jobs.iter().find(|report| report.name == job.metadata.name));
    let finished = report.and_then(|report| report.finished);
    match (node.progress, job.zip(report)) {
        (Progress::Pending, _) => (Stage::Pending, None),
        (Progress::Applying, None) if verdict.gaps.jobs.is_some() => (Stage::Job(JobState::Running, None), None),
        (Progress::Applying, None) => (Stage::Jobless, None),
        (Progress::Applying, Some((job, report))) => {
            let began = || step_began(rollout, job).filter(|_| report.state != JobState::Failed);
            (Stage::Job(report.state, report.step), finished.or_else(began))
        }
        (Progress::Upgraded, _) if rollout.is_confirmed(node) == Some(false) => (Stage::Unconfirmed, finished),
        (Progress::Upgraded, _) => (Stage::Done, finished),
    }
}

/// A step begins when the one before it ends, and the first with its pod.
fn step_began(rollout: &Rollout, job: &Job) -> Option<Timestamp> {
    let pod = rollout.facts.pods_of(job).pop();
    let ended = pod.iter().flat_map(|pod| &pod.status.init_container_statuses).filter(|step| step.has_succeeded());
    let ended = ended.filter_map(|step| step.state.terminated.as_ref()?.finished_at).max();
    ended.or(pod.and_then(|pod| pod.metadata.creation_timestamp)).or(job.metadata.creation_timestamp)
}
