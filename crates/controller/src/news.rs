//! Decides which Events a Plan and its Jobs get.
//!
//! An Event is named and put in the outbox before it is sent, and the outbox is stored in the PlanReport. A process
//! that dies in between sends it again under the same name, which the API server refuses: so none is lost or doubled.

use jiff::{SignedDuration, Timestamp};
use planwatch_engine::model::Plan;
use planwatch_engine::{JobState, Reason, Severity, text};
use serde::{Deserialize, Serialize};

use crate::events::{Notice, Subject, digest};
use crate::record::{Record, Standing};

/// Events expire in an hour, so a standing error is said again well before.
const REPEAT: SignedDuration = SignedDuration::from_mins(30);
/// An object gets a burst of this many Events, and then one for each `REFILL`.
const BURST: i32 = 25;
const REFILL: SignedDuration = SignedDuration::from_mins(5);
const MOST_QUEUED: usize = 60;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct News {
    told: Vec<Told>,
    /// Digests of what has been said of the Jobs that still exist.
    told_of_jobs: Vec<String>,
    told_held: bool,
    /// A change of verdict that is still to be told.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub drift: Option<String>,
    /// When the Plan's allowance of Events will be whole again.
    #[serde(skip_serializing_if = "Option::is_none")]
    refilled: Option<Timestamp>,
    /// How many Events have been named, which makes the next name new.
    serial: u64,
    pub outbox: Vec<Notice>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Told {
    reason: Reason,
    digest: String,
    at: Timestamp,
}

fn identity(finding: &Standing) -> String {
    let place = if finding.nodes.is_empty() { finding.message.clone() } else { finding.nodes.join(",") };
    digest(&format!("{} {} {place} {}", finding.reason, finding.severity, finding.omitted_nodes))
}

/// Queues what is new in the record, as far as the Plan's allowance goes. The rest is still new next time.
pub fn decide(record: &mut Record, plan: &Plan, now: Timestamp) {
    let mut news = std::mem::take(&mut record.memory.news);
    let alarms: Vec<(&Standing, String)> = record
        .findings
        .iter()
        .filter(|found| found.severity > Severity::Info)
        .map(|found| (found, identity(found)))
        .collect();
    let note = |finding: &Standing| {
        let retry = finding
            .fixes
            .iter()
            .filter(|_| finding.reason == Reason::RetryNeeded)
            .find_map(|fix| fix.command.as_deref());
        [Some(finding.summary().as_str()), retry, finding.evidence.as_deref()]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(" ")
    };

    for (finding, digest) in &alarms {
        if news.told.iter().all(|told| told.digest != *digest)
            && news.tell(plan, true, finding.reason.name(), &note(finding), now)
        {
            news.told.push(Told { reason: finding.reason, digest: digest.clone(), at: now });
        }
    }
    if let Some(drift) = news.drift.take().filter(|_| record.schedulable == "False") {
        news.drift = (!news.tell(plan, true, "DriftDetected", &drift, now)).then_some(drift);
    }
    let held = record.held && record.findings.iter().any(|finding| finding.severity == Severity::Error);
    let hold = format!(
        "The Plan's conditions are held: {}. The PlanReport is current. To retry: {}",
        record.held_because, record.retry_command
    );
    news.told_held = held && (news.told_held || news.tell(plan, true, "ConditionsHeld", &hold, now));

    let mut told = std::mem::take(&mut news.told);
    let mut cleared: Vec<Reason> =
        told.iter().map(|old| old.reason).filter(|old| alarms.iter().all(|(new, _)| new.reason != *old)).collect();
    cleared.retain(|reason| !record.may_hide(*reason));
    cleared.sort_unstable();
    cleared.dedup();
    for reason in cleared {
        if news.tell(plan, false, "FindingCleared", &format!("{reason} no longer stands."), now) {
            told.retain(|old| old.reason != reason);
        }
    }
    // Forget an earlier shape of a finding once its present one has been told.
    let current: Vec<Reason> =
        told.iter().filter(|old| alarms.iter().any(|(_, new)| *new == old.digest)).map(|old| old.reason).collect();
    told.retain(|old| !current.contains(&old.reason) || alarms.iter().any(|(_, new)| *new == old.digest));
    for old in told.iter_mut().filter(|old| now.duration_since(old.at) >= REPEAT) {
        let standing =
            alarms.iter().find(|(finding, digest)| *digest == old.digest && finding.severity == Severity::Error);
        if standing.is_some_and(|(finding, _)| news.tell(plan, true, finding.reason.name(), &note(finding), now)) {
            old.at = now;
        }
    }
    news.told = told;
    news.tell_of_jobs(record, plan, now);
    record.memory.news = news;
}

impl News {
    /// Queues an Event on the Plan, unless its allowance is used up.
    fn tell(&mut self, plan: &Plan, warning: bool, reason: &str, note: &str, now: Timestamp) -> bool {
        let refilled = self.refilled.map_or(now, |refilled| refilled.max(now)) + REFILL;
        if refilled.duration_since(now) > REFILL * BURST || self.outbox.len() >= MOST_QUEUED {
            return false;
        }
        self.refilled = Some(refilled);
        self.serial += 1;
        let subject =
            Subject { kind: planwatch_engine::Kind::Plan, name: plan.name().into(), uid: plan.metadata.uid.clone() };
        self.outbox.push(Notice::new(subject, &format!("{} {reason} {note}", self.serial), warning, reason, note, now));
        true
    }

    /// A Job hears once that it is stuck and once that it failed, for each cause that is past its grace.
    fn tell_of_jobs(&mut self, record: &Record, plan: &Plan, now: Timestamp) {
        self.told_of_jobs.retain(|told| record.jobs.iter().any(|job| told.starts_with(&digest(&job.uid))));
        for job in &record.jobs {
            let is_cause = |found: &&Standing| {
                let here = found.nodes.is_empty() || found.omitted_nodes > 0 || found.nodes.contains(&job.node);
                Some(found.reason) == job.cause && found.severity > Severity::Info && here
            };
            let Some(cause) = record.findings.iter().find(is_cause) else { continue };
            let state = if job.state == JobState::Failed { "failed" } else { "is stuck" };
            let key = format!("{} {state} {}", digest(&job.uid), cause.reason);
            if self.told_of_jobs.contains(&key) || self.outbox.len() >= MOST_QUEUED {
                continue;
            }
            let (node, hint) = (&job.node, cause.reason.entry().hint);
            let note = format!(
                "The upgrade of {node} by Plan {} {state}. {} {hint}",
                plan.name(),
                text::clip(&job.message, 600)
            );
            let subject = Subject { kind: planwatch_engine::Kind::Job, name: job.name.clone(), uid: job.uid.clone() };
            self.outbox.push(Notice::new(subject, &key, true, cause.reason.name(), &note, now));
            self.told_of_jobs.push(key);
        }
    }
}
