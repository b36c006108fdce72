//! The record over hours of made-up time: grace, history, the allowance of Events, and the hold rule.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use planwatch_engine::{Kind, Options, Snapshot, evaluate};
use serde_json::{Value, json};

use crate::record::{Observation, Record, Unsettled};
use crate::{hold, news};

#[derive(Default)]
struct Story {
    snapshot: Snapshot,
    record: Record,
    unsettled: Unsettled,
    now: Timestamp,
    /// The reasons of the Events so far.
    told: Vec<String>,
}

impl Story {
    fn new() -> Self {
        let mut story = Self::default();
        story.plan(&json!({}));
        story.node("a", true, &json!([]));
        story.node("b", true, &json!([]));
        story.wait(1);
        story
    }

    fn put(&mut self, kind: Kind, object: &Value) {
        self.snapshot.insert(kind.decode(object).unwrap());
    }

    fn plan(&mut self, status: &Value) {
        let spec = json!({"concurrency": 1, "version": "v2", "nodeSelector": {}, "upgrade": {"image": "os"}});
        let metadata = json!({"name": "os", "namespace": "up", "uid": "u", "generation": 1});
        self.put(Kind::Plan, &json!({"metadata": metadata, "spec": spec, "status": status}));
    }

    fn node(&mut self, name: &str, ready: bool, taints: &Value) {
        let metadata = json!({"name": name, "labels": {"kubernetes.io/hostname": name}});
        let status = json!({"conditions": [{"type": "Ready", "status": if ready { "True" } else { "False" }}]});
        self.put(Kind::Node, &json!({"metadata": metadata, "spec": {"taints": taints}, "status": status}));
    }

    fn taint(&mut self, name: &str, on: bool) {
        self.node(name, true, &if on { json!([{"key": "gpu", "effect": "NoSchedule"}]) } else { json!([]) });
    }

    /// Passes once a second, each time as a new process that has only the stored record.
    fn wait(&mut self, seconds: i64) -> &str {
        let report = evaluate(&self.snapshot, &Options::default(), self.now);
        let plan = self.snapshot.plans.values().next().unwrap();
        for _ in 0..seconds {
            self.record = serde_json::from_value(serde_json::to_value(&self.record).unwrap()).unwrap();
            let (verdict, node_changes, grace) = (&report.plans[0], &BTreeMap::new(), SignedDuration::from_mins(5));
            let seen = Observation { plan, verdict, not_checked: &[], node_changes, grace, now: self.now };
            self.record.advance(&seen, &mut self.unsettled);
            news::decide(&mut self.record, plan, self.now);
            let sent = self.record.memory.news.outbox.drain(..).map(|notice| serde_json::to_value(notice).unwrap());
            self.told.extend(sent.map(|notice| notice["reason"].as_str().unwrap().to_owned()));
            self.now += SignedDuration::from_secs(1);
        }
        &self.record.diagnosis
    }
}

#[test]
fn an_outage_is_reported_after_the_grace_and_cleared_a_minute_after_its_end() {
    let mut story = Story::new();
    story.node("a", false, &json!([]));
    assert_eq!(story.wait(300), "Healthy");
    assert_eq!(story.wait(1), "NodeUnavailable");
    story.node("a", true, &json!([]));
    assert_eq!(story.wait(60), "NodeUnavailable");
    assert_eq!(story.wait(1), "Healthy");
    assert_eq!(story.told, ["NodeUnavailable", "DriftDetected", "FindingCleared"]);
}

#[test]
fn nodes_that_restart_in_turn_do_not_add_up_to_an_outage() {
    let mut story = Story::new();
    for (down, up) in [("a", "b"), ("b", "a"), ("a", "b")] {
        story.node(down, false, &json!([]));
        story.node(up, true, &json!([]));
        assert_eq!(story.wait(240), "Healthy");
    }
    assert_eq!((story.told.len(), story.record.history.len()), (0, 0));
}

#[test]
fn a_lasting_taint_alerts_at_once_and_again_every_half_hour() {
    let mut story = Story::new();
    story.taint("a", true);
    assert_eq!(story.wait(1), "UntoleratedTaint");
    story.wait(3600);
    assert_eq!(story.told, ["UntoleratedTaint", "DriftDetected", "UntoleratedTaint", "UntoleratedTaint"]);
}

#[test]
fn a_flapping_taint_is_one_incident_and_stays_within_the_allowance_of_events() {
    let mut story = Story::new();
    for turn in 0..=180 {
        story.taint("a", turn % 2 == 0);
        story.wait(5);
    }
    assert_eq!(story.told.len(), 25 + 3, "a burst, then one in each of three times five minutes");
    assert_eq!(story.record.history.len(), 1);
    assert_eq!(story.record.diagnosis, "UntoleratedTaint");
}

#[test]
fn thousands_of_nodes_keep_the_record_small_and_their_clocks_running() {
    let mut story = Story::new();
    (0..1500).for_each(|n| story.node(&format!("node-{n:04}"), false, &json!([])));
    story.wait(1);
    story.now += SignedDuration::from_mins(5);
    assert_eq!(story.wait(1), "NodeUnavailable");
    let finding = &story.record.findings[0];
    assert_eq!(finding.nodes.len() + finding.omitted_nodes, 1500);
    assert!(serde_json::to_vec(&story.record).unwrap().len() < 100_000);
}

#[test]
fn a_plan_is_written_only_while_its_applying_node_has_a_job_that_a_write_would_not_start() {
    let holds = |parallelism: Option<i64>, hash: &str, failed_ago: Option<i64>| {
        let mut story = Story::new();
        let conditions = ["Validated", "LatestResolved"].map(|kind| json!({"type": kind, "status": "True"}));
        story.plan(&json!({"applying": ["a"], "latestHash": "h", "conditions": conditions}));
        let failed = failed_ago.map(|ago| story.now - SignedDuration::from_secs(ago));
        let failed = failed.map(|at| json!({"type": "Failed", "status": "True", "lastTransitionTime": at}));
        let labels = json!({"plan.upgrade.cattle.io/os": hash, "upgrade.cattle.io/node": "a"});
        let job = json!({
            "metadata": {"name": "job", "namespace": "up", "labels": labels},
            "spec": {"parallelism": parallelism, "ttlSecondsAfterFinished": 900},
            "status": {"conditions": Vec::from_iter(failed)},
        });
        if parallelism.is_some() {
            story.put(Kind::Job, &job);
        }
        hold::reason(story.snapshot.plans.values().next().unwrap(), &story.snapshot, story.now).is_some()
    };
    assert!(!holds(Some(1), "h", None));
    assert!(!holds(Some(1), "h", Some(800)));
    assert!(holds(Some(1), "h", Some(850)), "close to its TTL");
    assert!(holds(Some(0), "h", None), "paused");
    assert!(holds(Some(1), "old", None), "of another rollout");
    assert!(holds(None, "h", None), "no Job");
}
