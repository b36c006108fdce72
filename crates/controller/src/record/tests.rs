//! The record over hours of made-up time: grace, history, the allowance of Events, and the hold rule.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use planwatch_engine::stored::{Record, read};
use planwatch_engine::{
    Answers, Aside, Basis, Cause, Coverage, Finding, Fingerprint, Fix, Key, Kind, Mode, Object, Objects, Options,
    PlanVerdict, Reason, Severity, evaluate_with,
};
use serde_json::{Value, json};

use super::finding::reported;
use super::stored_tests::released;
use super::{Debounce, NodeEvents, Observation, advance, announce, history, hold, job_states};

/// A finding with any reason and any words.
fn worded(reason: Reason, message: &str) -> Finding {
    Finding::new(Cause::Recorded { reason, fingerprint: None, message: Aside(message.into()) })
}

#[derive(Default)]
struct Story {
    snapshot: Objects,
    record: Record,
    debounce: Debounce,
    now: Timestamp,
    /// The reasons of the Events so far.
    events: Vec<String>,
}

impl Story {
    fn new() -> Self {
        let mut story = Self::default();
        story.snapshot.coverage.insert(Kind::Job, Coverage::Complete);
        story.plan(&json!({"latestHash": "h"}));
        story.node("a", true, &json!([]));
        story.node("b", true, &json!([]));
        story.wait(1);
        story
    }

    fn put(&mut self, kind: Kind, object: &Value) {
        self.snapshot.insert(Object::decode(kind, object).unwrap());
    }

    fn plan(&mut self, status: &Value) {
        // Time begins on a Thursday, so SUC owes no move for days.
        let window = json!({"days": ["mon"], "startTime": "02:00", "endTime": "04:00"});
        let spec = json!({"concurrency": 1, "version": "v2", "nodeSelector": {}, "upgrade": {"image": "os"}, "window": window});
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

    /// The Job of node `a` fails, unable to pull its image.
    fn fail_job(&mut self) {
        self.plan(&json!({"applying": ["a"], "latestHash": "h"}));
        let labels = json!({"upgrade.cattle.io/plan": "os", "upgrade.cattle.io/node": "a", "job-name": "job"});
        let metadata = json!({"name": "job", "namespace": "up", "labels": labels});
        let failed = json!({"conditions": [{"type": "Failed", "status": "True"}]});
        self.put(Kind::Job, &json!({"metadata": metadata, "status": failed}));
        let status = json!({"containerStatuses": [{"state": {"waiting": {"reason": "ErrImagePull"}}}]});
        self.put(Kind::Pod, &json!({"metadata": metadata, "spec": {"nodeName": "a"}, "status": status}));
    }

    /// Passes once a second, each time as a new process that has only the stored record.
    fn wait(&mut self, seconds: i64) -> &str {
        let answers =
            &Answers { remembered: [(Key::new("up", "os"), self.record.remembered())].into(), ..Answers::default() };
        let basis = Basis { objects: &self.snapshot, answers, mode: Mode::default(), now: self.now };
        let report = evaluate_with(basis, &Options { watching: true, ..Options::default() });
        let plan = self.snapshot.plans.values().next().unwrap();
        for _ in 0..seconds {
            self.record = serde_json::from_value(serde_json::to_value(&self.record).unwrap()).unwrap();
            let (verdict, node_changes, grace) = (&report.plans[0], &BTreeMap::new(), SignedDuration::from_mins(5));
            let seen =
                Observation { plan, verdict, not_checked: &report.not_checked, node_changes, grace, now: self.now };
            advance(&mut self.record, &seen, &mut self.debounce);
            announce(&mut self.record, plan, &verdict.gaps, self.now);
            let sent = self.record.memory.outbox.queue.drain(..).map(|event| serde_json::to_value(event).unwrap());
            self.events.extend(sent.map(|event| event["reason"].as_str().unwrap().to_owned()));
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
    assert_eq!(story.events, ["NodeUnavailable", "DriftDetected", "FindingCleared"]);
    let incident = &story.record.history[0];
    assert_eq!((incident.start().as_second(), incident.resolved.unwrap().as_second()), (1, 302), "as its cause did");
}

#[test]
fn an_incident_keeps_its_true_start_its_version_and_its_fixes() {
    let mut story = Story::new();
    let began = story.now;
    story.node("a", false, &json!([]));
    story.taint("b", true);
    story.wait(400);
    let offered = story.record.findings.iter().find(|found| found.nodes == ["b"]).unwrap().fixes.clone();
    story.node("a", true, &json!([]));
    story.taint("b", false);
    assert_eq!(story.wait(100), "Healthy");
    let [taint, outage] = &story.record.history[..] else { panic!("{:?}", story.record.history) };
    assert_eq!((taint.began, taint.start(), taint.version.as_deref()), (None, began, Some("v2")));
    assert!(!offered.is_empty() && taint.fixes == offered, "{taint:?}");
    assert_eq!((outage.start(), outage.first_seen), (began, began + SignedDuration::from_mins(5)));
}

#[test]
fn nodes_that_restart_in_turn_do_not_add_up_to_an_outage() {
    let mut story = Story::new();
    for (down, up) in [("a", "b"), ("b", "a"), ("a", "b")] {
        story.node(down, false, &json!([]));
        story.node(up, true, &json!([]));
        assert_eq!(story.wait(240), "Healthy");
    }
    assert_eq!((story.events.len(), story.record.history.len()), (0, 0));
}

#[test]
fn servers_that_restart_in_turn_do_not_add_up_to_a_wait_in_prepare() {
    let mut story = Story::new();
    let plan = |name: &str, pool: &str, prepare: Value| {
        let selector =
            json!({"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": pool, "values": ["c"]}]});
        let spec = json!({"concurrency": 1, "version": "v2", "nodeSelector": selector, "upgrade": {"image": "os"}, "prepare": prepare});
        json!({"metadata": {"name": name, "namespace": "up", "generation": 1}, "spec": spec})
    };
    story.put(Kind::Plan, &plan("os", "In", json!({"image": "k3s-upgrade", "args": ["prepare", "servers"]})));
    story.put(Kind::Plan, &plan("servers", "NotIn", Value::Null));
    story.node("c", true, &json!([]));
    let labels = json!({"kubernetes.io/hostname": "s", "node-role.kubernetes.io/control-plane": "true"});
    story.put(Kind::Node, &json!({"metadata": {"name": "s", "labels": labels}}));
    for (down, up) in [("a", "b"), ("b", "a"), ("a", "b")] {
        story.node(down, false, &json!([]));
        story.node(up, true, &json!([]));
        assert_eq!(story.wait(240), "Healthy");
    }
    assert_eq!(story.wait(61), "PrepareBlocked");
    assert_eq!(story.record.findings[0].nodes, ["c"]);
    story.node("a", true, &json!([]));
    assert_eq!(story.wait(60), "PrepareBlocked");
    assert_eq!(story.wait(1), "Healthy");
}

#[test]
fn an_outage_that_ended_before_the_controller_went_blind_does_not_count_towards_the_next() {
    let mut story = Story::new();
    for ready in [false, true] {
        story.node("a", ready, &json!([]));
        story.wait(10);
    }
    story.now += SignedDuration::from_mins(6);
    story.node("a", false, &json!([]));
    assert_eq!(story.wait(240), "Healthy");
}

#[test]
fn a_cause_that_only_a_job_shows_is_named_and_not_cleared_until_the_job_is_replaced() {
    let mut story = Story::new();
    story.fail_job();
    assert_eq!(story.wait(1), "ImagePullFailed");
    story.snapshot.jobs.clear();
    story.snapshot.pods.clear();
    assert_eq!(story.wait(5), "RetryNeeded");
    assert!(story.record.message.contains("ImagePullFailed"), "{}", story.record.message);
    assert!(!story.events.contains(&"FindingCleared".into()) && story.record.history[0].resolved.is_none());
    story.plan(&json!({"latestHash": "h"}));
    assert_eq!(story.wait(1), "Healthy");
    assert!(story.record.history.iter().all(|incident| incident.resolved.is_some()));
    assert_eq!(story.events[story.events.len() - 2..], ["FindingCleared"; 2]);
}

#[test]
fn nothing_is_cleared_while_nodes_cannot_be_read() {
    let mut story = Story::new();
    story.taint("a", true);
    story.wait(1);
    let nodes = std::mem::take(&mut story.snapshot.nodes);
    story.snapshot.coverage.insert(Kind::Node, Coverage::Unreadable("no right".into()));
    assert_eq!((story.wait(600).to_owned(), story.record.history[0].resolved), ("NotChecked".into(), None));
    story.snapshot.nodes = nodes;
    story.snapshot.coverage.remove(&Kind::Node);
    assert_eq!(story.wait(1), "UntoleratedTaint");
    assert_eq!(story.events, ["UntoleratedTaint", "DriftDetected"]);
}

#[test]
fn a_failed_job_counts_as_such_only_while_its_node_is_in_the_plan() {
    let mut story = Story::new();
    story.fail_job();
    story.wait(1);
    assert_eq!(job_states(&story.record).collect::<Vec<_>>(), ["failed"]);
    let labels = json!({"kubernetes.io/hostname": "a", "plan.upgrade.cattle.io/os": "disabled"});
    story.put(Kind::Node, &json!({"metadata": {"name": "a", "labels": labels}}));
    assert_eq!(story.wait(1), "RollingOut");
    assert_eq!(job_states(&story.record).collect::<Vec<_>>(), ["accepted"]);
}

#[test]
fn a_lasting_taint_alerts_at_once_and_again_every_half_hour() {
    let mut story = Story::new();
    story.taint("a", true);
    assert_eq!(story.wait(1), "UntoleratedTaint");
    story.wait(3600);
    assert_eq!(story.events, ["UntoleratedTaint", "DriftDetected", "UntoleratedTaint", "UntoleratedTaint"]);
}

#[test]
fn times_stored_under_a_clock_that_was_ahead_mute_neither_the_grace_nor_events() {
    let mut story = Story::new();
    let ahead = SignedDuration::from_hours(24 * 365);
    story.now += ahead;
    story.taint("a", true);
    story.node("b", false, &json!([]));
    story.wait(1);
    story.now -= ahead;
    story.events.clear();
    story.wait(301);
    assert_eq!(story.events, ["NodeUnavailable"]);
    story.node("b", true, &json!([]));
    story.now += ahead;
    story.wait(1);
    story.now -= ahead;
    story.events.clear();
    story.wait(1801);
    assert_eq!(story.events, ["FindingCleared", "UntoleratedTaint"]);
}

#[test]
fn a_flapping_taint_is_one_incident_and_stays_within_the_allowance_of_events() {
    let mut story = Story::new();
    for turn in 0..=180 {
        story.taint("a", turn % 2 == 0);
        story.wait(5);
    }
    assert_eq!(story.events.len(), 25 + 3, "a burst, then one in each of three times five minutes");
    assert_eq!(story.record.history.len(), 1);
    assert_eq!(story.record.diagnosis, "UntoleratedTaint");
}

#[test]
fn another_cause_or_another_version_on_the_same_node_is_another_incident() {
    let mut story = Story::new();
    for (key, version) in [("gpu", "v2"), ("disk", "v2"), ("disk", "v3")] {
        story.snapshot.plans.values_mut().for_each(|plan| plan.spec.version = version.into());
        story.node("a", true, &json!([{"key": key, "effect": "NoSchedule"}]));
        story.wait(5);
        story.taint("a", false);
        story.wait(70);
        let last = story.record.history.last().unwrap();
        assert!(last.message.contains(key) && last.version.as_deref() == Some(version), "{last:?}");
    }
    assert_eq!(story.record.history.len(), 3);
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

#[test]
fn a_rollout_is_recorded_by_its_jobs_own_times() {
    let at = |second| Timestamp::from_second(second).unwrap();
    let mut story = Story::new();
    let upgrade = |story: &mut Story, node: &str, hash: &str, made: i64, done: Option<i64>| {
        let labels =
            json!({"upgrade.cattle.io/plan": "os", "upgrade.cattle.io/node": node, "plan.upgrade.cattle.io/os": hash});
        let metadata = json!({"name": node, "namespace": "up", "labels": labels, "creationTimestamp": at(made)});
        let complete = done.map(|done| json!({"type": "Complete", "status": "True", "lastTransitionTime": at(done)}));
        story.put(Kind::Job, &json!({"metadata": metadata, "status": {"conditions": Vec::from_iter(complete)}}));
        let labels = json!({"kubernetes.io/hostname": node, "plan.upgrade.cattle.io/os": done.map_or("", |_| hash)});
        story.put(Kind::Node, &json!({"metadata": {"name": node, "labels": labels}}));
        story.plan(&json!({"latestHash": hash, "applying": if done.is_some() { json!([]) } else { json!([node]) }}));
        story.wait(2);
    };
    upgrade(&mut story, "a", "h", 100, Some(130));
    // The first Job is cleaned up before the second ends.
    story.snapshot.jobs.clear();
    upgrade(&mut story, "b", "h", 131, None);
    assert_eq!(story.record.rollouts[0].end, None);
    upgrade(&mut story, "b", "h", 131, Some(221));
    upgrade(&mut story, "a", "second", 500, None);
    upgrade(&mut story, "a", "third", 600, None);
    let nodes = json!([{"node": "b", "seconds": 90}, {"node": "a", "seconds": 30}]);
    assert_eq!(
        serde_json::to_value(&story.record.rollouts).unwrap(),
        json!([
            {"version": "v2", "hash": "h", "start": at(100), "end": at(221), "nodesLeft": 0, "nodeSeconds": 90, "nodes": nodes},
            {"version": "v2", "hash": "second", "start": at(500), "end": at(600), "nodesLeft": 2, "nodes": []},
            {"version": "v2", "hash": "third", "start": at(600), "nodesLeft": 2, "nodes": []},
        ])
    );
}

#[test]
fn fixes_that_are_too_long_to_store_are_counted_and_no_event_holds_half_a_command() {
    let fix = |bytes| Fix { command: Some(format!("kubectl {}", "x".repeat(bytes))), ..Fix::default() };
    let story = Story::new();
    for (sizes, in_finding, in_incident) in [(&[2000, 2000, 5000][..], 1, 2), (&[5000], 1, 1)] {
        let fixes = sizes.iter().copied().map(fix).collect();
        let finding = Finding { severity: Severity::Error, fixes, ..worded(Reason::RetryNeeded, "It waits.") };
        let mut record = Record { findings: vec![reported(finding)], ..Record::default() };
        let mut incidents = Vec::new();
        history::update(&mut incidents, &record, &PlanVerdict::default(), |_| false, story.now);
        assert_eq!((record.findings[0].omitted_fixes, incidents[0].omitted_fixes), (in_finding, in_incident));

        let plan = story.snapshot.plans.values().next().unwrap();
        announce(&mut record, plan, &planwatch_engine::Gaps::default(), story.now);
        let note = &record.memory.outbox.queue[0].note;
        assert!(note.ends_with("`planwatch check` prints it.") && !note.contains("xx"), "{note}");
    }
}

#[test]
fn an_open_incident_continues_once_its_credentials_are_removed() {
    let message = |url: &str| format!("The channel {url} does not resolve.");
    let leak = message("https://me:hunter2@example.com/v1?token=hunter2");
    let incident = json!({"reason": "PlanNotResolved", "message": leak, "firstSeen": "1970-01-01T00:00:00Z"});
    let mut incidents = read(&json!({"history": [incident]})).history;
    let clean = message("https://REDACTED@example.com/v1?REDACTED");
    let finding = Finding { severity: Severity::Error, ..worded(Reason::PlanNotResolved, &clean) };
    let record = Record { findings: vec![reported(finding)], ..Record::default() };
    history::update(&mut incidents, &record, &PlanVerdict::default(), |_| false, Timestamp::UNIX_EPOCH);
    assert_eq!(incidents.iter().map(|old| (&old.message, old.resolved)).collect::<Vec<_>>(), [(&clean, None)]);
}

#[test]
fn rewording_a_message_opens_no_incident_and_repeats_no_event() {
    let mut story = Story::new();
    story.taint("a", true);
    story.wait(5);
    story.record.findings[0].message = "Other words".into();
    story.record.history[0].message = "Other words".into();
    story.wait(5);
    assert_eq!(story.events, ["UntoleratedTaint", "DriftDetected"]);
    story.taint("a", false);
    story.wait(70);
    story.taint("a", true);
    story.wait(5);
    let [incident] = &story.record.history[..] else { panic!("{:?}", story.record.history) };
    assert_eq!((&*incident.message, incident.resolved), ("Other words", None));
}

#[test]
fn a_finding_without_nodes_is_announced_again_only_for_another_cause() {
    let story = Story::new();
    let plan = story.snapshot.plans.values().next().unwrap();
    let mut record = Record::default();
    for (cause, message, expected) in [("dns", "First words", 1), ("dns", "Other words", 1), ("tls", "Other words", 2)]
    {
        record.findings = vec![reported(worded(Reason::PlanNotResolved, message))];
        record.findings[0].fingerprint = Some(Fingerprint::new(&cause, None::<&()>));
        let mut incidents = std::mem::take(&mut record.history);
        history::update(&mut incidents, &record, &PlanVerdict::default(), |_| false, story.now);
        record.history = incidents;
        announce(&mut record, plan, &planwatch_engine::Gaps::default(), story.now);
        assert_eq!((record.memory.outbox.queue.len(), record.history.len()), (expected, expected));
    }
}

#[test]
fn a_refined_cause_continues_its_incident_and_replaces_its_message() {
    let mut incidents = Vec::new();
    for (refinement, message, kept) in
        [(None, "bare", "bare"), (Some("disk"), "refined", "refined"), (None, "bare", "refined")]
    {
        let mut finding = reported(worded(Reason::ImagePullFailed, "").on(["a"]));
        (finding.fingerprint, finding.message) = (Some(Fingerprint::new(&"pull", refinement.as_ref())), message.into());
        let record = Record { findings: vec![finding], ..Record::default() };
        history::update(&mut incidents, &record, &PlanVerdict::default(), |_| false, Timestamp::UNIX_EPOCH);
        assert_eq!(incidents.iter().map(|incident| &*incident.message).collect::<Vec<_>>(), [kept]);
    }
}

#[test]
fn a_node_gets_one_event_for_a_cause() {
    let finding = worded(Reason::NodeLeftCordoned, "It is cordoned.").on(["a"]);
    let mut events = NodeEvents::default();
    let mut advance = |finding: Finding| {
        let new = events.advance(&[finding], |_| Some("uid".into()), SignedDuration::ZERO, Timestamp::UNIX_EPOCH);
        new.into_iter().map(|event| events.mark_sent(event)).count()
    };
    assert_eq!(advance(finding.clone()), 1);
    assert_eq!(advance(Finding { message: "Other words".into(), ..finding }), 0);
}

#[test]
fn findings_stored_without_a_fingerprint_continue_under_new_wording_and_are_not_announced_again() {
    let mut plan = planwatch_engine::model::Plan::default();
    let records: Vec<Record> = released().iter().map(read).filter(|record| !record.findings.is_empty()).collect();
    assert_eq!(records.len(), 5);
    // An unchanged generation makes the new findings wait for the debounce, and a changed one does not.
    for (stored, edits) in records.iter().flat_map(|record| [(record, 0), (record, 1)]) {
        plan.metadata.generation = stored.observed_generation.map(|generation| generation + edits);
        let reworded = stored.findings.iter().map(|old| {
            Finding { severity: old.severity, ..worded(old.reason, "New words.") }
                .on(old.nodes.iter().map(String::as_str))
        });
        let verdict = &PlanVerdict { findings: reworded.collect(), ..PlanVerdict::default() };
        let (mut record, mut debounce) = (stored.clone(), Debounce::default());
        record.memory.outbox.queue.clear();
        for second in 0..5 {
            let now = stored.memory.outbox.announced[0].at + SignedDuration::from_secs(second);
            let (node_changes, grace) = (&BTreeMap::new(), SignedDuration::ZERO);
            advance(
                &mut record,
                &Observation { plan: &plan, verdict, not_checked: &[], node_changes, grace, now },
                &mut debounce,
            );
            announce(&mut record, &plan, &verdict.gaps, now);
        }
        assert_eq!(record.memory.outbox.queue, []);
        assert_eq!(record.history.len(), stored.history.len());
        let expected: Vec<_> = verdict.findings.iter().map(|finding| Some(finding.fingerprint())).collect();
        let open = record.history.iter().filter(|incident| incident.resolved.is_none());
        assert_eq!(open.map(|incident| incident.fingerprint.clone()).collect::<Vec<_>>(), expected);
        let announced = record.memory.outbox.announced.iter();
        assert_eq!(announced.map(|event| event.fingerprint.clone()).collect::<Vec<_>>(), expected);
    }
}
