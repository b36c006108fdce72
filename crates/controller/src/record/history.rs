//! Incidents: what went wrong, where, for how long, and the Jobs that it cost.

use jiff::{SignedDuration, Timestamp};
use planwatch_engine::stored::{Incident, Record, ReportedFinding};
use planwatch_engine::{Fix, JobReport, JobState, PlanVerdict, Reason, Severity, text};

use super::finding::{MOST_NODES, cap};
use super::grace::GracePeriod;

const MOST_INCIDENTS: usize = 30;
const MOST_JOBS: usize = 10;
/// For all of an incident's fixes, as JSON.
const MOST_FIX_BYTES: usize = 3072;
/// A cause that returns this soon reopens its incident, so a flapping taint cannot push the others out.
const RELAPSE: SignedDuration = SignedDuration::from_mins(10);

/// Whether the finding belongs to this incident.
fn continues(incident: &Incident, finding: &ReportedFinding, version: Option<&str>, now: Timestamp) -> bool {
    if incident.reason != finding.reason.name() {
        return false;
    }
    let overlaps = finding.overlaps(&incident.nodes);
    match (incident.resolved, incident.fingerprint.as_ref().zip(finding.fingerprint.as_ref())) {
        // An earlier version of planwatch stored one of the two, without a fingerprint.
        (resolved, None) => resolved.is_none() && overlaps,
        // The nodes that they share may be among those that the incident omits.
        (None, Some((old, new))) => {
            old.same_cause(new) && (overlaps || incident.nodes.is_empty() || incident.omitted_nodes > 0)
        }
        (Some(resolved), Some((old, new))) => {
            let same_cause = old == new || old.refines(new) || new.refines(old);
            let same_version = incident.version.is_none() || incident.version.as_deref() == version;
            overlaps && same_cause && same_version && now.duration_since(resolved).abs() < RELAPSE
        }
    }
}

/// Gives each finding the first lines of its open incident. A finding loses them at a new try of the step, whose own log
/// is not read yet, so that its fingerprint lacks what the log means.
pub fn restore_logs(findings: &mut [ReportedFinding], history: &[Incident]) {
    for finding in findings {
        let is_own = |open: &&Incident| {
            let fingerprints = open.fingerprint.as_ref().zip(finding.fingerprint.as_ref());
            fingerprints.is_some_and(|(old, new)| old == new || (finding.log.is_empty() && old.refines(new)))
                && finding.overlaps(&open.nodes)
        };
        if let Some(open) = history.iter().filter(|old| old.resolved.is_none() && !old.log.is_empty()).find(is_own) {
            finding.log.clone_from(&open.log);
        }
    }
}

/// Adds the finding's nodes, log and failed Jobs to the incident.
fn absorb(incident: &mut Incident, finding: &ReportedFinding, jobs: &[JobReport]) {
    // Keep the message that names the most nodes, or that explains the cause further.
    let has_spread = finding.nodes.iter().any(|node| !incident.nodes.contains(node))
        || finding.omitted_nodes > incident.omitted_nodes;
    let is_refined =
        finding.fingerprint.as_ref().zip(incident.fingerprint.as_ref()).is_some_and(|(new, old)| new.refines(old));
    let says_more = has_spread || is_refined;
    if says_more {
        incident.message.clone_from(&finding.message);
    }
    if finding.fingerprint.is_some() && (says_more || incident.fingerprint.is_none()) {
        incident.fingerprint.clone_from(&finding.fingerprint);
    }
    if incident.log.is_empty() {
        incident.log.clone_from(&finding.log);
    }
    if incident.fixes.is_empty() || says_more {
        incident.fixes = fitting(&finding.fixes);
        incident.omitted_fixes = finding.omitted_fixes.saturating_add(finding.fixes.len() - incident.fixes.len());
    }
    incident.evidence = incident.evidence.take().or_else(|| finding.evidence.clone());
    incident.severity = incident.severity.max(Some(finding.severity));
    incident.nodes.extend(finding.nodes.iter().cloned());
    incident.nodes.sort_unstable();
    incident.nodes.dedup();
    incident.omitted_nodes =
        cap(&mut incident.nodes, MOST_NODES).max(finding.omitted_nodes).max(incident.omitted_nodes);

    let is_new_failure = |job: &&JobReport| {
        let here = finding.omitted_nodes > 0 || finding.nodes.contains(&job.node);
        job.state == JobState::Failed && job.cause == Some(finding.reason) && here && !incident.jobs.contains(&job.name)
    };
    let new: Vec<String> = jobs.iter().filter(is_new_failure).map(|job| job.name.clone()).collect();
    incident.jobs.extend(new);
    incident.omitted_jobs = cap(&mut incident.jobs, MOST_JOBS).max(incident.omitted_jobs);
}

/// The fixes that fit. A truncated command could do something else, so a fix is kept whole or not at all.
fn fitting(fixes: &[Fix]) -> Vec<Fix> {
    let mut room = MOST_FIX_BYTES;
    let fits = |fix: &&Fix| {
        let left = serde_json::to_vec(fix).ok().and_then(|json| room.checked_sub(json.len()));
        left.inspect(|left| room = *left).is_some()
    };
    fixes.iter().filter(fits).cloned().collect()
}

pub fn whole_seconds(time: Timestamp) -> Timestamp {
    Timestamp::from_second(time.as_second()).unwrap_or(time)
}

/// Whether the finding is published only in case its cause comes back.
fn lingers(finding: &ReportedFinding, verdict: &PlanVerdict) -> bool {
    let mut alike = verdict.findings.iter().filter(|own| own.reason == finding.reason && finding.overlaps(&own.nodes));
    !alike.any(|own| finding.fingerprint.as_ref().is_none_or(|published| published.same_cause(&own.fingerprint())))
}

/// Opens, extends and resolves incidents, oldest first. Returns how many old ones it had to drop.
pub fn update(
    history: &mut Vec<Incident>,
    Record { findings, jobs, memory, .. }: &Record,
    verdict: &PlanVerdict,
    may_hide: impl Fn(Reason) -> bool,
    now: Timestamp,
) -> usize {
    let (now, version) = (whole_seconds(now), verdict.versions.target.as_ref().map(|version| text::clip(version, 200)));
    let mut open = Vec::new();
    for finding in findings.iter().filter(|finding| finding.severity > Severity::Info) {
        let candidates = history.iter().enumerate().filter(|(_, old)| continues(old, finding, version.as_deref(), now));
        // Prefer a match by fingerprint, and then the latest incident.
        let known = candidates.max_by_key(|(_, old)| old.fingerprint == finding.fingerprint).map(|(at, _)| at);
        let at = known.unwrap_or_else(|| {
            history.push(Incident {
                reason: finding.reason.name().into(),
                fingerprint: None,
                severity: None,
                version: version.clone(),
                nodes: Vec::new(),
                omitted_nodes: 0,
                message: finding.message.clone(),
                evidence: None,
                fixes: Vec::new(),
                omitted_fixes: 0,
                log: Vec::new(),
                began: memory.grace.since(finding).map(whole_seconds).filter(|since| *since < now),
                first_seen: now,
                resolved: None,
                cleared: None,
                jobs: Vec::new(),
                omitted_jobs: 0,
            });
            history.len() - 1
        });
        absorb(&mut history[at], finding, jobs);
        history[at].cleared = if lingers(finding, verdict) { history[at].cleared.or(Some(now)) } else { None };
        open.push(at);
    }
    for (at, incident) in history.iter_mut().enumerate() {
        incident.resolved = if open.contains(&at) {
            None
        } else {
            // Only a version that knows a reason can tell that it has gone.
            let known = Reason::ALL.iter().find(|reason| reason.name() == incident.reason);
            let is_gone = known.is_some_and(|reason| !may_hide(*reason));
            let cleared = incident.cleared.take();
            incident.resolved.or(is_gone.then(|| cleared.unwrap_or(now)))
        };
    }
    let before = history.len();
    while let Some(oldest) =
        history.iter().position(|old| old.resolved.is_some()).filter(|_| history.len() > MOST_INCIDENTS)
    {
        history.remove(oldest);
    }
    before - history.len()
}
