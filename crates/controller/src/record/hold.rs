//! The hold rule. Any write to a Plan makes SUC apply its Jobs again: it recreates a failed Job that was cleaned up,
//! and unpauses a paused one, even outside the Plan's window. planwatch writes only when that can start nothing.

use jiff::Timestamp;
use planwatch_engine::model::{Condition, Job, Node, Plan, UpgradeJob, label};
use planwatch_engine::stored::Record;
use planwatch_engine::{JobState, Objects, retry_failed_command};

/// A finished Job this close to its TTL, in seconds, may be gone by the time SUC reacts.
const TTL_MARGIN: i64 = 60;

/// Whether SUC would start nothing, whatever the Jobs.
pub fn is_idle(plan: &Plan) -> bool {
    let holds = |kind: &str| plan.condition(kind).is_some_and(Condition::is_true);
    plan.status.applying.is_empty() || !holds("Validated") || !holds("LatestResolved")
}

/// Why the Plan must not be written to, given these Jobs and Nodes.
pub fn reason(plan: &Plan, snapshot: &Objects, now: Timestamp) -> Option<String> {
    if is_idle(plan) {
        return None;
    }
    let hash_label = plan.hash_label();
    let is_current = |job: &&Job| {
        job.metadata.namespace == plan.namespace() && job.metadata.label(&hash_label) == Some(&plan.status.latest_hash)
    };
    let jobs: Vec<&Job> = snapshot.jobs.values().map(|job| &**job).filter(is_current).collect();
    plan.status.applying.iter().find_map(|hostname| {
        let named = snapshot.nodes.values().filter(|node| node.metadata.label(label::HOSTNAME) == Some(hostname));
        let mut nodes: Vec<&str> = named.map(|node| Node::name(node)).collect();
        if nodes.is_empty() {
            nodes.push(hostname);
        }
        nodes.into_iter().find_map(|node| {
            let risk = match jobs.iter().find(|job| job.node() == node) {
                None => "has no Job",
                Some(job) if job.metadata.is_deleting() => "has a Job that is being deleted",
                Some(job) if job.spec.parallelism != Some(1) => "has a paused Job",
                Some(job) if is_expiring(job, now) => "has a Job that is about to be cleaned up",
                Some(_) => return None,
            };
            Some(format!("{node} {risk}, so a write to the Plan would make SUC start one"))
        })
    })
}

fn is_expiring(job: &Job, now: Timestamp) -> bool {
    // A Job that has only reached its target finishes at any moment, and its whole TTL is still to run.
    let ending = job.failure().is_some() || job.succeeded();
    let age = match job.finish() {
        Some(finish) => finish.last_transition_time.map_or(i64::MAX, |time| now.duration_since(time).as_secs()),
        None if ending => 0,
        None => return false,
    };
    job.spec.ttl_seconds_after_finished.is_some_and(|ttl| ttl.saturating_sub(age) <= TTL_MARGIN)
}

/// Notes why the Plan's conditions are held, if they are, and the way out.
pub fn note_hold(record: &mut Record, plan: &Plan, why: Option<String>) {
    record.held = why.is_some();
    let failed = record.jobs.iter().filter(|job| job.state == JobState::Failed);
    let failed: Vec<&str> = failed.map(|job| job.node.as_str()).collect();
    record.retry_command =
        if record.held || record.awaits_a_retry() { retry_failed_command(plan, &failed) } else { String::new() };
    record.held_because = why.unwrap_or_default();
}
