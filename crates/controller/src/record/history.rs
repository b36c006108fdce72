//! Incidents: what went wrong, where, for how long, and the Jobs that it cost.

use jiff::{SignedDuration, Timestamp};
use planwatch_engine::{Fix, JobReport, JobState, Reason, Severity, text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::finding::{MOST_NODES, ReportedFinding, cap, is_zero};
use super::status::Record;

const MOST_INCIDENTS: usize = 30;
const MOST_JOBS: usize = 10;
/// For all of an incident's fixes, as JSON.
const MOST_FIX_BYTES: usize = 3072;
/// A cause that returns this soon reopens its incident, so a flapping taint cannot push the others out.
const RELAPSE: SignedDuration = SignedDuration::from_mins(10);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Incident {
    // Text, so that the incidents of a later version are listed and capped with the rest.
    pub reason: String,
    /// The worst that it has been.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub severity: Option<Severity>,
    /// The Plan's version when it was first seen.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    #[serde(default)]
    pub nodes: Vec<String>,
    #[serde(default)]
    pub omitted_nodes: usize,
    pub message: String,
    /// Another component's own words, as first seen.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evidence: Option<String>,
    /// The fixes that were offered with the message.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fixes: Vec<Fix>,
    /// How many more were too long to store. `planwatch check` prints them while the cause lasts.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub omitted_fixes: usize,
    /// The last lines of the container that it was about. They may hold secrets.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub log: Vec<String>,
    /// When its grace began, if it had one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub began: Option<Timestamp>,
    /// When it was first reported.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub first_seen: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub resolved: Option<Timestamp>,
    /// The Jobs that failed of it.
    #[serde(default)]
    pub jobs: Vec<String>,
    #[serde(default)]
    pub omitted_jobs: usize,
}

impl Incident {
    /// When its cause first showed.
    pub fn start(&self) -> Timestamp {
        self.began.unwrap_or(self.first_seen)
    }

    fn continues(&self, finding: &ReportedFinding, version: Option<&str>, now: Timestamp) -> bool {
        let same_place = self.message == finding.message || finding.nodes.iter().any(|node| self.nodes.contains(node));
        self.reason == finding.reason.name()
            && match self.resolved {
                None => same_place || self.nodes.is_empty(),
                Some(resolved) => {
                    let (old, new) = (cause(&self.message, &self.nodes), cause(&finding.message, &finding.nodes));
                    // A log's meaning is added to the end.
                    let same_cause = old.starts_with(new) || new.starts_with(old);
                    let same_version = self.version.is_none() || self.version.as_deref() == version;
                    same_place && same_cause && same_version && now.duration_since(resolved).abs() < RELAPSE
                }
            }
    }

    fn absorb(&mut self, finding: &ReportedFinding, jobs: &[JobReport]) {
        let message = self.message.clone();
        // The message that named the most nodes says the most about the incident.
        if finding.nodes.iter().any(|node| !self.nodes.contains(node)) || finding.omitted_nodes > self.omitted_nodes {
            self.message.clone_from(&finding.message);
        }
        // A log can come later than its finding, and brings its meaning along.
        if !finding.log.is_empty() && self.log.is_empty() {
            self.log.clone_from(&finding.log);
            if finding.message.starts_with(&self.message) {
                self.message.clone_from(&finding.message);
            }
        }
        if self.fixes.is_empty() || self.message != message {
            self.fixes = fitting(&finding.fixes);
            self.omitted_fixes = finding.omitted_fixes.saturating_add(finding.fixes.len() - self.fixes.len());
        }
        self.evidence = self.evidence.take().or_else(|| finding.evidence.clone());
        self.severity = self.severity.max(Some(finding.severity));
        self.nodes.extend(finding.nodes.iter().cloned());
        self.nodes.sort_unstable();
        self.nodes.dedup();
        self.omitted_nodes = cap(&mut self.nodes, MOST_NODES).max(finding.omitted_nodes).max(self.omitted_nodes);

        let is_cost = |job: &&JobReport| {
            let here = finding.omitted_nodes > 0 || finding.nodes.contains(&job.node);
            job.state == JobState::Failed && job.cause == Some(finding.reason) && here && !self.jobs.contains(&job.name)
        };
        let new: Vec<String> = jobs.iter().filter(is_cost).map(|job| job.name.clone()).collect();
        self.jobs.extend(new);
        self.omitted_jobs = cap(&mut self.jobs, MOST_JOBS).max(self.omitted_jobs);
    }
}

/// A message without the nodes that it opens with.
fn cause<'a>(message: &'a str, nodes: &[String]) -> &'a str {
    message.split_once(": ").filter(|_| !nodes.is_empty()).map_or(message, |(_, cause)| cause)
}

/// A command that is cut short is another command, so a fix is kept whole or not at all.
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

/// Opens, extends and resolves incidents, oldest first. Returns how many old ones it had to drop.
pub fn update(
    history: &mut Vec<Incident>,
    Record { findings, jobs, memory, .. }: &Record,
    version: Option<&str>,
    may_hide: impl Fn(Reason) -> bool,
    now: Timestamp,
) -> usize {
    let (now, version) = (whole_seconds(now), version.map(|version| text::clip(version, 200)));
    let mut open = Vec::new();
    for finding in findings.iter().filter(|finding| finding.severity > Severity::Info) {
        let known = history.iter().rposition(|incident| incident.continues(finding, version.as_deref(), now));
        let at = known.unwrap_or_else(|| {
            history.push(Incident {
                reason: finding.reason.name().into(),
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
                jobs: Vec::new(),
                omitted_jobs: 0,
            });
            history.len() - 1
        });
        history[at].absorb(finding, jobs);
        open.push(at);
    }
    for (at, incident) in history.iter_mut().enumerate() {
        incident.resolved = if open.contains(&at) {
            None
        } else {
            // Only a version that knows a reason can tell that it has gone.
            let known = Reason::ALL.iter().find(|reason| reason.name() == incident.reason);
            incident.resolved.or(known.filter(|reason| !may_hide(**reason)).map(|_| now))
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
