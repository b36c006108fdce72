//! Decides which Events a Plan and its Jobs get.

use jiff::{SignedDuration, Timestamp};
use planwatch_engine::model::Plan;
use planwatch_engine::{Gaps, JobState, Kind, Reason, Severity, text};

use super::event::{MOST_NOTE_BYTES, PendingEvent, Subject, digest};
use super::finding::ReportedFinding;
use super::outbox::{Outbox, Told};
use super::status::Record;

/// Events expire in an hour, so a standing error is said again well before.
const REPEAT: SignedDuration = SignedDuration::from_mins(30);
const COMMAND_OMITTED: &str = "The command is too long for an Event: `planwatch check` prints it.";

fn identity(finding: &ReportedFinding) -> String {
    let place = if finding.nodes.is_empty() { finding.message.clone() } else { finding.nodes.join(",") };
    digest(&format!("{} {} {place} {}", finding.reason, finding.severity, finding.omitted_nodes))
}

/// A command that is cut short is another command, so one that does not fit in an Event is left out, and the note says so.
fn with_command(note: &str, command: &str) -> String {
    let fits = note.len() + " ".len() + command.len() <= MOST_NOTE_BYTES;
    format!("{note} {}", if fits { command } else { COMMAND_OMITTED })
}

fn note(finding: &ReportedFinding) -> String {
    let mut note = finding.summary();
    if finding.reason.awaits_a_retry() {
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

/// Queues what is new in the record, as far as the Plan's allowance goes. The rest is still new next time.
pub fn announce(record: &mut Record, plan: &Plan, gaps: &Gaps, now: Timestamp) {
    let mut outbox = std::mem::take(&mut record.memory.outbox);
    let alarms: Vec<(&ReportedFinding, String)> = record
        .findings
        .iter()
        .filter(|found| found.severity > Severity::Info)
        .map(|found| (found, identity(found)))
        .collect();

    for (finding, digest) in &alarms {
        if outbox.told.iter().all(|told| told.digest != *digest)
            && outbox.tell(plan, true, finding.reason.name(), &note(finding), now)
        {
            outbox.told.push(Told { reason: finding.reason, digest: digest.clone(), at: now });
        }
    }
    if let Some(drift) = outbox.drift.take().filter(|_| record.schedulable == "False") {
        outbox.drift = (!outbox.tell(plan, true, "DriftDetected", &drift, now)).then_some(drift);
    }
    let held = record.held && record.findings.iter().any(|finding| finding.severity == Severity::Error);
    let hold = format!("The Plan's conditions are held: {}. The PlanReport is current. To retry:", record.held_because);
    let hold = with_command(&hold, &record.retry_command);
    outbox.told_held = held && (outbox.told_held || outbox.tell(plan, true, "ConditionsHeld", &hold, now));
    outbox.tell_of_stale_conditions(record, plan, now);

    let mut told = std::mem::take(&mut outbox.told);
    let mut cleared: Vec<Reason> =
        told.iter().map(|old| old.reason).filter(|old| alarms.iter().all(|(new, _)| new.reason != *old)).collect();
    cleared.retain(|reason| !record.may_hide(*reason, gaps));
    cleared.sort_unstable();
    cleared.dedup();
    for reason in cleared {
        if outbox.tell(plan, false, "FindingCleared", &format!("{reason} no longer stands."), now) {
            told.retain(|old| old.reason != reason);
        }
    }
    // Forget an earlier shape of a finding once its present one has been told.
    let current: Vec<Reason> =
        told.iter().filter(|old| alarms.iter().any(|(_, new)| *new == old.digest)).map(|old| old.reason).collect();
    told.retain(|old| !current.contains(&old.reason) || alarms.iter().any(|(_, new)| *new == old.digest));
    // A time in the future, stored under a wrong clock, would put the repeat off until then.
    for old in &mut told {
        old.at = old.at.min(now);
    }
    for old in told.iter_mut().filter(|old| now.duration_since(old.at) >= REPEAT) {
        let standing =
            alarms.iter().find(|(finding, digest)| *digest == old.digest && finding.severity == Severity::Error);
        if standing.is_some_and(|(finding, _)| outbox.tell(plan, true, finding.reason.name(), &note(finding), now)) {
            old.at = now;
        }
    }
    outbox.told = told;
    outbox.tell_of_jobs(record, plan, now);
    record.memory.outbox = outbox;
}

impl Outbox {
    /// Repeated like an error, so that `kubectl describe` always shows it beside the conditions.
    fn tell_of_stale_conditions(&mut self, record: &Record, plan: &Plan, now: Timestamp) {
        let is_due = self.told_stale.is_none_or(|at| now.duration_since(at).abs() >= REPEAT);
        if record.stale_conditions.is_empty() {
            self.told_stale = None;
        } else if is_due && self.tell(plan, true, "ConditionsStale", &record.stale_conditions, now) {
            self.told_stale = Some(now);
        }
    }

    /// A Job hears once that it is stuck and once that it failed, for each cause that is past its grace.
    fn tell_of_jobs(&mut self, record: &Record, plan: &Plan, now: Timestamp) {
        self.told_of_jobs.retain(|told| record.jobs.iter().any(|job| told.starts_with(&digest(&job.uid))));
        for job in &record.jobs {
            let is_cause = |found: &&ReportedFinding| {
                let here = found.nodes.is_empty() || found.omitted_nodes > 0 || found.nodes.contains(&job.node);
                Some(found.reason) == job.cause && found.severity > Severity::Info && here
            };
            let Some(cause) = record.findings.iter().find(is_cause) else { continue };
            let state = if job.state == JobState::Failed { "failed" } else { "is stuck" };
            let key = format!("{} {state} {}", digest(&job.uid), cause.reason);
            if self.told_of_jobs.contains(&key) || self.is_full() {
                continue;
            }
            let (node, hint) = (&job.node, cause.reason.entry().hint);
            let note = format!(
                "The upgrade of {node} by Plan {} {state}. {} {hint}",
                plan.name(),
                text::clip(&job.message, 600)
            );
            let subject = Subject { kind: Kind::Job, name: job.name.clone(), uid: job.uid.clone() };
            self.queue.push(PendingEvent::new(subject, &key, true, cause.reason.name(), &note, now));
            self.told_of_jobs.push(key);
        }
    }
}
