//! Prometheus metrics. No label holds a node's or a Job's name, so the series are bounded by the Plans.

use std::sync::atomic::AtomicU64;
use std::sync::{Mutex, PoisonError};

use jiff::Timestamp;
use planwatch_engine::Key;
use planwatch_engine::stored::{Record, ReportedFinding};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use crate::record::job_states;

/// Label values are object names and the catalogue's words, none of which can hold a quote or a newline.
type Labels = Vec<(&'static str, String)>;

const WRITES: [&str; 4] = ["conditions", "report", "event", "columns"];

#[derive(Default)]
pub struct Metrics {
    registry: Registry,
    /// Held while the series are replaced or read, so that a scrape never sees half of them.
    whole: Mutex<()>,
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
        let metrics = Self::default();
        let mut registry = Registry::with_prefix("planwatch");
        registry.register("finding", "1 for each reason and severity that stands", metrics.findings.clone());
        registry.register("plan_nodes", "A Plan's nodes, by state", metrics.nodes.clone());
        registry.register("plan_jobs", "A Plan's Jobs, by state", metrics.jobs.clone());
        registry.register("conditions_held", "1 while a write to the Plan would start a Job", metrics.held.clone());
        registry.register("writes", "Writes to the API server", metrics.writes.clone());
        registry.register("write_failures", "Writes that failed and will be tried again", metrics.failures.clone());
        registry.register("evaluations", "Evaluations of the cluster", metrics.evaluations.clone());
        registry.register(
            "last_evaluation_timestamp_seconds",
            "When a change was last evaluated",
            metrics.evaluated.clone(),
        );
        registry.register("ready", "1 while every watch is current", metrics.ready.clone());
        registry.register(
            "last_sync_timestamp_seconds",
            "When the verdicts were last known to be current",
            metrics.synced.clone(),
        );
        for kind in WRITES {
            metrics.writes.get_or_create(&vec![("kind", kind.into())]).inc_by(0);
            metrics.failures.get_or_create(&vec![("kind", kind.into())]).inc_by(0);
        }
        Self { registry, ..metrics }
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
    pub fn show<'a>(&self, records: impl Iterator<Item = (&'a Key, &'a Record)>, of_no_plan: &[ReportedFinding]) {
        let _whole = self.whole.lock().unwrap_or_else(PoisonError::into_inner);
        for family in [&self.findings, &self.nodes, &self.jobs] {
            family.clear();
        }
        self.held.clear();
        let labels = |key: &Key, more: &[(&'static str, String)]| -> Labels {
            [("namespace", key.namespace.clone()), ("plan", key.name.clone())].iter().chain(more).cloned().collect()
        };
        let show_findings = |key: &Key, findings: &[ReportedFinding]| {
            for finding in findings {
                let kind = [("reason", finding.reason.to_string()), ("severity", finding.severity.to_string())];
                self.findings.get_or_create(&labels(key, &kind)).set(1);
            }
        };
        show_findings(&Key::default(), of_no_plan);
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
        let _whole = self.whole.lock().unwrap_or_else(PoisonError::into_inner);
        self.ready.set(ready.into());
        let mut text = String::new();
        // Writing to a String cannot fail.
        let _ = prometheus_client::encoding::text::encode(&mut text, &self.registry);
        text
    }
}
