//! Prometheus metrics. No label holds a node's or a Job's name, so the series are bounded by the Plans.

use std::sync::atomic::AtomicU64;

use jiff::Timestamp;
use planwatch_engine::{JobReport, JobState, Key, Reason, Severity};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use crate::record::{Record, Standing};

/// Label values are object names and the catalogue's words, none of which can hold a quote or a newline.
type Labels = Vec<(&'static str, String)>;

const WRITES: [&str; 4] = ["conditions", "report", "event", "columns"];

#[derive(Default)]
pub struct Metrics {
    registry: Registry,
    findings: Family<Labels, Gauge<u64, AtomicU64>>,
    nodes: Family<Labels, Gauge<u64, AtomicU64>>,
    jobs: Family<Labels, Gauge<u64, AtomicU64>>,
    held: Family<Labels, Gauge>,
    writes: Family<Labels, Counter>,
    failures: Family<Labels, Counter>,
    evaluations: Counter,
    evaluated: Gauge,
    ready: Gauge,
    synced: Gauge,
}

impl Metrics {
    pub fn new() -> Self {
        let own = Self::default();
        let mut registry = Registry::with_prefix("planwatch");
        registry.register("finding", "1 for each reason and severity that stands", own.findings.clone());
        registry.register("plan_nodes", "A Plan's nodes, by state", own.nodes.clone());
        registry.register("plan_jobs", "A Plan's Jobs, by state", own.jobs.clone());
        registry.register("conditions_held", "1 while a write to the Plan would start a Job", own.held.clone());
        registry.register("writes", "Writes to the API server", own.writes.clone());
        registry.register("write_failures", "Writes that failed and will be tried again", own.failures.clone());
        registry.register("evaluations", "Evaluations of the cluster", own.evaluations.clone());
        registry.register(
            "last_evaluation_timestamp_seconds",
            "When a change was last evaluated",
            own.evaluated.clone(),
        );
        registry.register("ready", "1 while every watch is current", own.ready.clone());
        registry.register(
            "last_sync_timestamp_seconds",
            "When the verdicts were last known to be current",
            own.synced.clone(),
        );
        for kind in WRITES {
            own.writes.get_or_create(&vec![("kind", kind.into())]).inc_by(0);
            own.failures.get_or_create(&vec![("kind", kind.into())]).inc_by(0);
        }
        Self { registry, ..own }
    }

    pub fn wrote(&self, kind: &'static str) {
        self.writes.get_or_create(&vec![("kind", kind.into())]).inc();
    }

    pub fn failed(&self, kind: &'static str) {
        self.failures.get_or_create(&vec![("kind", kind.into())]).inc();
    }

    pub fn evaluated(&self, now: Timestamp) {
        self.evaluations.inc();
        self.evaluated.set(now.as_second());
    }

    pub fn synced(&self, now: Timestamp) {
        self.synced.set(now.as_second());
    }

    /// Replaces every series about Plans, so that each goes with its Plan or finding.
    pub fn show<'a>(&self, records: impl Iterator<Item = (&'a Key, &'a Record)>, top_level: &[Standing]) {
        for family in [&self.findings, &self.nodes, &self.jobs] {
            family.clear();
        }
        self.held.clear();
        let labels = |key: &Key, more: &[(&'static str, String)]| -> Labels {
            [("namespace", key.namespace.clone()), ("plan", key.name.clone())].iter().chain(more).cloned().collect()
        };
        let show_findings = |key: &Key, findings: &[Standing]| {
            for finding in findings {
                let kind = [("reason", finding.reason.to_string()), ("severity", finding.severity.to_string())];
                self.findings.get_or_create(&labels(key, &kind)).set(1);
            }
        };
        show_findings(&Key::default(), top_level);
        for (key, record) in records {
            show_findings(key, &record.findings);
            self.held.get_or_create(&labels(key, &[])).set(record.held.into());
            let nodes = &record.nodes;
            for (state, count) in [
                ("selected", nodes.selected),
                ("upgraded", nodes.upgraded),
                ("applying", nodes.applying),
                ("blocked", nodes.blocked),
            ] {
                self.nodes.get_or_create(&labels(key, &[("state", state.into())])).set(count as u64);
            }
            for state in ["running", "stuck", "failed", "accepted"] {
                let count = job_states(record).filter(|found| *found == state).count();
                self.jobs.get_or_create(&labels(key, &[("state", state.into())])).set(count as u64);
            }
        }
    }

    pub fn render(&self, ready: bool) -> String {
        self.ready.set(ready.into());
        let mut text = String::new();
        // Writing to a String cannot fail.
        let _ = prometheus_client::encoding::text::encode(&mut text, &self.registry);
        text
    }
}

/// A Job whose cause is accepted counts as neither stuck nor failed, so that `--ignore` silences its alert too. So does
/// taking its node out of the Plan.
pub fn job_states(record: &Record) -> impl Iterator<Item = &'static str> {
    let accepted = |reason| record.findings.iter().any(|found| found.reason == reason && found.accepted.is_some());
    let is_left_behind = |job: &JobReport| {
        let mut infos = record.findings.iter().filter(|found| found.severity == Severity::Info);
        infos.any(|found| Some(found.reason) == job.cause && found.nodes.contains(&job.node))
    };
    let present = record.jobs.iter().map(|job| (job, false));
    let lost = record.memory.lost_jobs.iter().map(move |job| (job, accepted(Reason::RetryNeeded)));
    present.chain(lost).filter_map(move |(job, left)| match job.state {
        JobState::Succeeded => None,
        JobState::Running => Some("running"),
        _ if left || job.cause.is_some_and(accepted) => Some("accepted"),
        JobState::Stuck => Some("stuck"),
        JobState::Failed if is_left_behind(job) => Some("accepted"),
        JobState::Failed => Some("failed"),
    })
}
