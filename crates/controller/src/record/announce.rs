//! Decides which Events a Plan and its Jobs get.

use jiff::{SignedDuration, Timestamp};
use planwatch_engine::model::Plan;
use planwatch_engine::stored::{Announced, Outbox, Record, ReportedFinding, Subject};
use planwatch_engine::{Gaps, JobState, Kind, Reason, Severity, Trait, text};

use super::event::{MOST_NOTE_BYTES, digest, pending_event};
use super::finding::summary;
use super::outbox::{PlanEvent, enqueue, is_full};
use super::status::may_hide;

/// Events expire in an hour, so an error that lasts gets a new one well before that.
const REPEAT: SignedDuration = SignedDuration::from_mins(30);
const COMMAND_OMITTED: &str = "The command is too long for an Event: `planwatch check` prints it.";

/// A finding gets a new Event when its severity or its nodes change.
fn scope_digest(finding: &ReportedFinding) -> String {
    digest(&format!("{} {} {} {}", finding.reason, finding.severity, finding.nodes.join(","), finding.omitted_nodes))
}

fn identity(finding: &ReportedFinding) -> String {
    let fingerprint = finding.fingerprint.as_ref().map(ToString::to_string).unwrap_or_default();
    format!("{} {fingerprint}", scope_digest(finding))
}

fn announced(finding: &ReportedFinding, at: Timestamp) -> Announced {
    Announced { reason: finding.reason, digest: scope_digest(finding), fingerprint: finding.fingerprint.clone(), at }
}

/// Whether that Event was for this finding.
fn covers(event: &Announced, finding: &ReportedFinding) -> bool {
    event.reason == finding.reason
        && match (&event.fingerprint, &finding.fingerprint) {
            (Some(old), Some(new)) => old.same_cause(new) && event.digest == scope_digest(finding),
            // An earlier version of planwatch stored both.
            (None, None) => true,
            _ => event.digest == scope_digest(finding),
        }
}

/// Marks as announced the findings that replace those that an earlier version announced without a fingerprint.
pub(super) fn adopt_fingerprints(outbox: &mut Outbox, before: &[ReportedFinding], after: &[ReportedFinding]) {
    let mut adopted = Vec::new();
    for new in after.iter().filter(|new| new.fingerprint.is_some()) {
        let is_replaced = |old: &ReportedFinding| {
            old.fingerprint.is_none()
                && (old.reason, old.severity) == (new.reason, new.severity)
                && old.overlaps(&new.nodes)
        };
        let is_adopted = outbox.announced.iter().any(|event| event.fingerprint.is_some() && covers(event, new));
        let earlier = outbox.announced.iter().find(|event| event.fingerprint.is_none() && event.reason == new.reason);
        if let Some(event) = earlier.filter(|_| !is_adopted && before.iter().any(is_replaced)) {
            adopted.push(announced(new, event.at));
        }
    }
    outbox.announced.retain(|event| {
        event.fingerprint.is_some()
            || adopted.iter().all(|new| new.reason != event.reason)
            || after.iter().any(|old| old.fingerprint.is_none() && old.reason == event.reason)
    });
    outbox.announced.extend(adopted);
}

/// Appends the command if it fits in an Event. A truncated command could do something else, so a longer one is omitted.
fn with_command(note: &str, command: &str) -> String {
    let fits = note.len() + " ".len() + command.len() <= MOST_NOTE_BYTES;
    format!("{note} {}", if fits { command } else { COMMAND_OMITTED })
}

fn note(finding: &ReportedFinding) -> String {
    let mut note = summary(finding);
    if finding.reason.has(Trait::AwaitsRetry) {
        let command = finding.fixes.iter().find_map(|fix| fix.command.as_deref());
        if let Some(command) = command.or((finding.omitted_fixes > 0).then_some(COMMAND_OMITTED)) {
            note = with_command(&note, command);
        }
    }
    match &finding.evidence {
        Some(evidence) => format!("{note} {evidence}"),
        None => note,
    }
}

fn enqueue_finding(outbox: &mut Outbox, plan: &Plan, finding: &ReportedFinding, now: Timestamp) -> bool {
    let (identity, note) = (identity(finding), note(finding));
    enqueue(outbox, plan, PlanEvent { identity: &identity, ..PlanEvent::warning(finding.reason.name(), &note) }, now)
}

/// Queues an Event for everything that is new in the record. What the rate limit holds back is queued by a later call.
pub fn announce(record: &mut Record, plan: &Plan, gaps: &Gaps, now: Timestamp) {
    let mut outbox = std::mem::take(&mut record.memory.outbox);
    let alarms: Vec<&ReportedFinding> =
        record.findings.iter().filter(|found| found.severity > Severity::Info).collect();

    for finding in &alarms {
        if !outbox.announced.iter().any(|event| covers(event, finding))
            && enqueue_finding(&mut outbox, plan, finding, now)
        {
            outbox.announced.push(announced(finding, now));
        }
    }
    if let Some(drift) = outbox.drift.take().filter(|_| record.schedulable == "False") {
        let identity = alarms.first().map(|cause| identity(cause)).unwrap_or_default();
        let event = PlanEvent { identity: &identity, ..PlanEvent::warning("DriftDetected", &drift) };
        outbox.drift = (!enqueue(&mut outbox, plan, event, now)).then_some(drift);
    }
    let held = record.held && record.findings.iter().any(|finding| finding.severity == Severity::Error);
    let hold = format!("The Plan's conditions are held: {}. The PlanReport is current. To retry:", record.held_because);
    let hold = with_command(&hold, &record.retry_command);
    outbox.hold_announced =
        held && (outbox.hold_announced || enqueue(&mut outbox, plan, PlanEvent::warning("ConditionsHeld", &hold), now));
    announce_stale_conditions(&mut outbox, record, plan, now);

    let mut earlier = std::mem::take(&mut outbox.announced);
    let mut cleared: Vec<Reason> =
        earlier.iter().map(|old| old.reason).filter(|old| alarms.iter().all(|new| new.reason != *old)).collect();
    cleared.retain(|reason| !may_hide(record, *reason, gaps));
    cleared.sort_unstable();
    cleared.dedup();
    for reason in cleared {
        let note = format!("{reason} is resolved.");
        let event = PlanEvent { warning: false, reason: "FindingCleared", identity: reason.name(), note: &note };
        if enqueue(&mut outbox, plan, event, now) {
            earlier.retain(|old| old.reason != reason);
        }
    }
    // Once a reason has an Event for its current finding, forget its Events for other nodes and causes.
    let finding_of = |event: &Announced| alarms.iter().copied().find(|finding| covers(event, finding));
    let current: Vec<Reason> = earlier.iter().filter_map(finding_of).map(|finding| finding.reason).collect();
    earlier.retain(|old| !current.contains(&old.reason) || finding_of(old).is_some());
    for old in &mut earlier {
        // A time in the future, stored under a wrong clock, would delay the repeat until then.
        old.at = old.at.min(now);
        let is_due = now.duration_since(old.at) >= REPEAT;
        let error = finding_of(old).filter(|finding| is_due && finding.severity == Severity::Error);
        if error.is_some_and(|finding| enqueue_finding(&mut outbox, plan, finding, now)) {
            old.at = now;
        }
    }
    outbox.announced = earlier;
    announce_jobs(&mut outbox, record, plan, now);
    record.memory.outbox = outbox;
}

/// Repeated like an error, so that `kubectl describe` always shows it beside the conditions.
fn announce_stale_conditions(outbox: &mut Outbox, record: &Record, plan: &Plan, now: Timestamp) {
    let is_due = outbox.stale_announced.is_none_or(|at| now.duration_since(at).abs() >= REPEAT);
    if record.stale_conditions.is_empty() {
        outbox.stale_announced = None;
    } else if is_due && enqueue(outbox, plan, PlanEvent::warning("ConditionsStale", &record.stale_conditions), now) {
        outbox.stale_announced = Some(now);
    }
}

/// For each cause that is past its grace period, a Job gets one Event when it is stuck and one when it fails.
fn announce_jobs(outbox: &mut Outbox, record: &Record, plan: &Plan, now: Timestamp) {
    outbox.job_events.retain(|key| record.jobs.iter().any(|job| key.starts_with(&digest(&job.uid))));
    for job in &record.jobs {
        let is_cause = |found: &&ReportedFinding| {
            let here = found.nodes.is_empty() || found.omitted_nodes > 0 || found.nodes.contains(&job.node);
            Some(found.reason) == job.cause && found.severity > Severity::Info && here
        };
        let Some(cause) = record.findings.iter().find(is_cause) else { continue };
        let state = if job.state == JobState::Failed { "failed" } else { "is stuck" };
        let key = format!("{} {state} {}", digest(&job.uid), cause.reason);
        if outbox.job_events.contains(&key) || is_full(outbox) {
            continue;
        }
        let (node, hint) = (&job.node, cause.reason.entry().hint);
        let note =
            format!("The upgrade of {node} by Plan {} {state}. {} {hint}", plan.name(), text::clip(&job.message, 600));
        let subject = Subject { kind: Kind::Job, name: job.name.clone(), uid: job.uid.clone() };
        outbox.queue.push(pending_event(subject, &key, true, cause.reason.name(), &note, now));
        outbox.job_events.push(key);
    }
}
