//! Where a rollout stands, for a caller that follows it to its end.

use std::collections::HashSet;

use jiff::{SignedDuration, Timestamp};

use super::owed::unread_spec;
use super::{Rollout, Selected, hash};
use crate::model::{Condition, Job};
use crate::{Finding, JobState, PlanVerdict, Progress, Reason, Severity, Step};

/// What SUC gets for an edit that may leave no trace in the Plan's status.
const UPTAKE: SignedDuration = SignedDuration::from_secs(10);
/// For this long after `LatestResolved` was last updated, a stock SUC asks no channel, not even a new one.
const POLL: SignedDuration = SignedDuration::from_mins(15);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Standing {
    /// SUC has picked up the present spec, and every node is done on it.
    pub is_done: bool,
    /// Why the Plan's status cannot be taken for that of its present spec.
    pub unread: Option<String>,
    pub nodes: Vec<NodeStanding>,
    /// The findings that keep the rollout from its end for as long as they stand, root cause first.
    pub obstacles: Vec<Finding>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct NodeStanding {
    pub name: String,
    pub stage: Stage,
    /// When it reached that stage, if the objects say.
    pub since: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Pending,
    /// It holds a slot, and has no Job.
    Jobless,
    Job(JobState, Option<Step>),
    /// SUC has marked it done, and its kubelet is still old.
    Unconfirmed,
    Done,
}

pub(crate) fn standing(rollout: &Rollout, verdict: &PlanVerdict) -> Standing {
    let owed = unanswered_edit(rollout);
    // The marks on the nodes are those of an earlier spec.
    let place = |node| if owed.is_some() { (Stage::Pending, None) } else { place(rollout, verdict, node) };
    let nodes = rollout.nodes().map(|node| {
        let (stage, since) = place(node);
        NodeStanding { name: node.name().into(), stage, since }
    });
    let nodes: Vec<NodeStanding> = nodes.collect();
    let left: HashSet<&str> = nodes.iter().filter(|node| node.stage != Stage::Done).map(|node| &*node.name).collect();
    let unread = owed.or_else(|| traceless_edit(rollout, verdict));

    let accepts_none = rollout.facts.options.accepts(Reason::NoNodesSelected, Some(&verdict.key()));
    let obstacle = |found: &Finding| {
        // No node is no success, even where it is no fault of the Plan's.
        let is_empty = found.reason == Reason::NoNodesSelected && !accepts_none;
        let is_held = |name: &String| left.contains(&**name) && rollout.is_held_by(found, name);
        let is_ahead = found.halts || found.nodes.is_empty() || found.nodes.iter().any(is_held);
        (is_empty || (found.is_error() && is_ahead)).then(|| found.clone().severity(Severity::Error))
    };
    let is_through = left.is_empty() && rollout.plan.status.applying.is_empty() && (accepts_none || !nodes.is_empty());
    let is_done = is_through && unread.is_none();
    let obstacles = verdict.findings.iter().filter(|_| !is_done).filter_map(obstacle).collect();
    Standing { is_done, unread, nodes, obstacles }
}

fn place(rollout: &Rollout, verdict: &PlanVerdict, node: Selected) -> (Stage, Option<Timestamp>) {
    let job = rollout.jobs_by_node.get(node.name());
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

/// What the status proves that SUC has yet to take in.
fn unanswered_edit(rollout: &Rollout) -> Option<String> {
    let plan = rollout.plan;
    if ["Validated", "LatestResolved"].iter().any(|kind| plan.condition(kind).is_some_and(Condition::is_false)) {
        return Some("SUC has not accepted the Plan.".into());
    }
    let is_of_a_pin = plan.condition("LatestResolved").is_some_and(|resolved| resolved.reason == "Version");
    let is_unasked = plan.spec.version.is_empty() && is_of_a_pin;
    unread_spec(plan).map(|owed| owed.what).or_else(|| is_unasked.then(|| "SUC has not asked the channel yet.".into()))
}

/// A Plan's status has no generation, and its hash proves nothing where it covers a channel's answer or a Secret. All
/// that can be known then is that SUC is up, and has had its time.
fn traceless_edit(rollout: &Rollout, verdict: &PlanVerdict) -> Option<String> {
    let (plan, facts) = (rollout.plan, rollout.facts);
    let is_pinned = !plan.spec.version.is_empty();
    if is_pinned && hash::expected(plan).is_some_and(|expected| expected == plan.status.latest_hash) {
        return None;
    }
    let is_deaf = |found: &Finding| {
        found.is_error() && matches!(found.reason, Reason::ControllerUnavailable | Reason::PlanNotResolved)
    };
    let resolved = plan.condition("LatestResolved").and_then(|resolved| resolved.last_update_time);
    let asked_before = resolved.filter(|resolved| !is_pinned && Some(*resolved) < plan.edited_at());
    if asked_before.is_some_and(|asked| !facts.is_older(asked, POLL + UPTAKE)) {
        return Some("The Plan has changed since SUC asked its channel, and SUC asks again after 15 minutes.".into());
    }
    let is_fresh = plan.edited_at().is_some_and(|edited| !facts.is_older(edited, UPTAKE));
    (is_fresh || verdict.findings.iter().any(is_deaf))
        .then(|| "SUC may not have picked up the Plan's last change yet.".into())
}
