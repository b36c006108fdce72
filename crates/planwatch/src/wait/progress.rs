//! The progress of the Plans, as lines for a terminal or a log.

use jiff::Timestamp;
use planwatch_engine::{Finding, JobState, NodeStanding, PlanVerdict, Stage, Standing, Start, Step, Trait, text};

use crate::render::rollout;

#[derive(Clone, Default)]
pub struct Line {
    /// The Plan that it is about, or nothing for the cluster.
    pub plan: String,
    /// The node that it is about, if any.
    pub node: String,
    /// The current state. Each change adds a line to a log, so it must not include an elapsed time.
    pub state: String,
    /// What follows the state, and may change by the second.
    pub aside: String,
    /// What to log when the state ends, if its next state does not say so.
    pub over: Option<String>,
    pub is_heading: bool,
    pub is_finding: bool,
    /// A node that is done, which only a log mentions.
    pub is_past: bool,
}

pub fn is_done(verdict: &PlanVerdict) -> bool {
    verdict.standing.as_ref().is_some_and(|standing| standing.is_done)
}

pub fn has_done_its_nodes(verdict: &PlanVerdict) -> bool {
    verdict.standing.as_ref().is_some_and(|standing| standing.nodes.iter().all(|node| node.stage == Stage::Done))
}

/// Whether its root cause is something that the rollout broke.
pub fn has_done_harm(verdict: &PlanVerdict) -> bool {
    let root = verdict.standing.as_ref().and_then(|standing| standing.obstacles.first());
    root.is_some_and(|found| found.reason.has(Trait::Harm))
}

pub fn unreachable(why: &str) -> Line {
    Line {
        state: "cannot see the cluster".into(),
        aside: format!(": {why}"),
        over: Some("sees the cluster again".into()),
        ..Line::default()
    }
}

pub fn of_plan(name: &str, verdict: &PlanVerdict, findings: &[Finding], now: Timestamp) -> Vec<Line> {
    let line = |state: String, aside: String| Line { plan: name.into(), state, aside, ..Line::default() };
    let unknown = Standing::default();
    let standing = verdict.standing.as_ref().unwrap_or(&unknown);
    let mut lines = vec![Line { is_heading: true, ..line(count(verdict, standing), outlook(verdict, standing)) }];
    let left_out = (!verdict.left_out.is_empty()).then(|| format!("leaves out {}", text::some(&verdict.left_out, 5)));
    lines.extend(left_out.map(|state| line(state, ", by the label `disabled`".into())));
    lines.extend(standing.uptake.doubt().map(|why| line(why, String::new())));
    if let Start::Window(opening, _) = &verdict.timing.start {
        let zone = opening.time_zone().iana_name().unwrap_or("UTC");
        let left = text::duration(opening.timestamp().duration_since(now).as_secs().max(0));
        lines.push(line(
            format!("waits for the window, {} {zone}", opening.strftime("%a %H:%M")),
            format!(", in {left}"),
        ));
    }
    lines.extend(standing.is_paused.then(|| line("is paused".into(), ", by spec.concurrency 0".into())));
    if has_done_its_nodes(verdict) && !standing.unready.is_empty() {
        lines.push(line(
            "waits for what it moved to be ready".into(),
            format!(": {}", text::some(&standing.unready, 5)),
        ));
    }
    lines.extend(verdict.timing.after.iter().map(|other| line(format!("goes after {other}"), String::new())));
    lines.extend(findings.iter().map(|finding| Line {
        over: Some(format!("{} has cleared", finding.reason)),
        is_finding: true,
        ..line(finding.reason.to_string(), format!(": {}", finding.message))
    }));
    lines.extend(standing.nodes.iter().filter_map(|node| {
        let (mut state, mut aside) = (stage(node.stage)?, age(verdict, node, now).unwrap_or_default());
        let job = verdict.jobs.iter().find(|job| job.node == node.name && node.stage != Stage::Done);
        if let Some((job, pods)) = job.and_then(|job| Some((job, job.awaited()?))) {
            state = format!("{state}, waiting for {pods}");
            aside += &rollout::time_left(job, now);
        }
        Some(Line { node: node.name.clone(), is_past: node.stage == Stage::Done, ..line(state, aside) })
    }));
    lines
}

fn count(verdict: &PlanVerdict, standing: &Standing) -> String {
    if verdict.standing.is_none() {
        return "its nodes are not known".into();
    } else if standing.nodes.is_empty() {
        return "selects no node".into();
    }
    let done = standing.nodes.iter().filter(|node| node.stage == Stage::Done).count();
    let target = verdict.versions.target.as_ref().map(|target| format!(" on {target}")).unwrap_or_default();
    format!("{done} of {} done{target}", text::count(standing.nodes.len(), "node"))
}

/// How long the rest takes, or at the end how much "done" proves.
fn outlook(verdict: &PlanVerdict, standing: &Standing) -> String {
    let words = match verdict.confirmed {
        _ if standing.nodes.is_empty() => None,
        Some(_) if standing.is_done => Some("each kubelet runs it".into()),
        None if standing.is_done => Some("as far as is known: each Job succeeded".into()),
        _ => rollout::length(verdict),
    };
    words.map(|words| format!("; {words}")).unwrap_or_default()
}

fn stage(stage: Stage) -> Option<String> {
    let step = |step: Option<Step>| match step {
        None => "a step that cannot be seen".into(),
        Some(step) => format!("{step:?}").to_lowercase(),
    };
    Some(match stage {
        Stage::Pending => return None,
        Stage::Jobless => "waits for its Job".into(),
        Stage::Job(JobState::Running | JobState::Stuck, at) => format!("in {}", step(at)),
        Stage::Job(JobState::Failed, at) => format!("failed in {}", step(at)),
        Stage::Job(JobState::Succeeded, _) => "waits for SUC to mark it done".into(),
        Stage::Unconfirmed => "waits for its kubelet to restart".into(),
        Stage::EarlierJob => "still has a Job of an earlier spec".into(),
        Stage::Cordoned => "is still cordoned".into(),
        Stage::Down => "has not come back".into(),
        Stage::Done => "done".into(),
    })
}

fn age(verdict: &PlanVerdict, node: &NodeStanding, now: Timestamp) -> Option<String> {
    if node.stage == Stage::Done {
        let seconds = verdict.jobs.iter().find(|job| job.node == node.name)?.seconds?;
        return Some(format!("; its Job took {}", text::duration(seconds)));
    }
    let seconds = now.duration_since(node.since?).as_secs();
    (seconds > 1).then(|| format!(", for {}", text::duration(seconds)))
}
