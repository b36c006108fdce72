//! Statuses that an earlier version, a later one or an accident wrote.

use planwatch_engine::stored::read;
use serde_json::{Value, json};

use super::stored::rewrite;

/// PlanReports as commits 0b5c737 and 52d9d9c wrote them to an API server, in the course of a Job's failure.
const RELEASED: [&str; 2] = [
    include_str!("../../tests/fixtures/planreports-0b5c737.json"),
    include_str!("../../tests/fixtures/planreports-52d9d9c.json"),
];
/// The channel of one Plan in the second file.
const CHANNEL: &str = "https://me:hunter2@example.com/channels/stable?token=hunter2";

fn statuses(file: &str) -> Vec<Value> {
    let list: Value = serde_json::from_str(file).unwrap();
    list["items"].as_array().unwrap().iter().map(|report| report["status"].clone()).collect()
}

fn without_credentials(file: &str) -> String {
    file.replace(CHANNEL, "https://REDACTED@example.com/channels/stable?REDACTED")
}

pub(super) fn released() -> Vec<Value> {
    RELEASED.iter().flat_map(|file| statuses(&without_credentials(file))).collect()
}

/// Every value that holds no other, by its JSON pointer. The API server drops nulls, and so does this.
fn leaves(value: &Value) -> Vec<(String, Value)> {
    let inner: Vec<(String, &Value)> = match value {
        Value::Null => return Vec::new(),
        Value::Object(fields) => fields.iter().map(|(key, field)| (key.clone(), field)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(at, item)| (at.to_string(), item)).collect(),
        leaf => return vec![(String::new(), leaf.clone())],
    };
    let below = |(key, value)| leaves(value).into_iter().map(move |(path, leaf)| (format!("/{key}{path}"), leaf));
    inner.into_iter().flat_map(below).collect()
}

#[track_caller]
fn assert_holds(status: &Value, all_of: &Value) {
    for (path, leaf) in leaves(all_of) {
        assert_eq!(status.pointer(&path), Some(&leaf), "at {path}");
    }
}

fn rewritten(stored: &Value) -> Value {
    rewrite(stored, &read(stored)).unwrap()
}

#[test]
fn the_reports_of_the_released_versions_open_whole_but_for_their_credentials() {
    let lists = [
        ["/findings", "/jobs", "/history", "/memory/grace", "/memory/news/outbox", "/memory/lostJobs"],
        ["/findings", "/jobs", "/history/0/fixes", "/rollouts/0/nodes", "/memory/grace", "/memory/lostJobs"],
    ];
    assert!(RELEASED[1].contains(CHANNEL));
    for (file, lists) in RELEASED.into_iter().zip(lists) {
        let stored = statuses(file);
        for list in lists {
            assert!(stored.iter().any(|status| status.pointer(&format!("{list}/0")).is_some()), "none has {list}");
        }
        for (status, expected) in stored.iter().zip(statuses(&without_credentials(file))) {
            assert_holds(&serde_json::to_value(read(status)).unwrap(), &expected);
            assert_eq!(leaves(&rewritten(status)), leaves(&rewritten(&expected)));
        }
    }
}

#[test]
fn an_unknown_field_stays_at_every_depth() {
    fn extend(value: &mut Value) {
        match value {
            Value::Object(fields) => {
                fields.values_mut().for_each(extend);
                fields.insert("later".into(), json!({"nested": [1, {"reason": "x"}]}));
            }
            Value::Array(items) => items.iter_mut().for_each(extend),
            _ => {}
        }
    }
    for mut status in released() {
        extend(&mut status);
        assert_holds(&rewritten(&status), &status);
    }
}

#[test]
fn an_unknown_word_stays_wherever_it_stands() {
    let words = ["/reason", "/severity", "/state", "/step", "/cause", "/kind"];
    for released in released() {
        for (path, _) in leaves(&released).iter().filter(|(path, _)| words.iter().any(|word| path.ends_with(word))) {
            let mut status = released.clone();
            *status.pointer_mut(path).unwrap() = "FromALaterVersion".into();
            let after = rewritten(&status);
            assert!(after.to_string().contains("FromALaterVersion"), "{path}");
            assert_eq!(leaves(&after).len(), leaves(&status).len(), "{path}");
        }
    }
}

#[test]
fn damage_anywhere_costs_no_incident_and_does_not_grow() {
    for released in released() {
        for (path, _) in leaves(&released) {
            let parent = path.rsplit_once('/').unwrap().0;
            let places = [path.as_str(), parent].into_iter().filter(|place| !place.is_empty());
            for (place, junk) in
                places.flat_map(|place| [json!(-1), json!("?"), json!({"a": []})].map(|junk| (place, junk)))
            {
                let mut status = released.clone();
                *status.pointer_mut(place).unwrap() = junk;
                let after = rewritten(&status);
                let incidents = |status: &Value| {
                    status["history"].as_array().into_iter().flatten().filter(|entry| entry.is_object()).count()
                };
                assert_eq!(incidents(&after), incidents(&status), "{place}");
                if !place.starts_with("/history") {
                    assert_eq!(read(&status).history, read(&released).history, "{place}");
                }
                assert_eq!(rewritten(&after), after, "{place}");
            }
        }
    }
}

#[test]
fn what_is_unknown_follows_its_entry_and_goes_with_it() {
    let incident = |time: &str| json!({"reason": "NodeFull", "message": "m", "firstSeen": time, "later": time});
    let stored = json!({"history": [incident("2026-01-01T00:00:00Z"), incident("2026-01-02T01:00:00+01:00")]});
    let mut record = read(&stored);
    record.history.remove(0);
    record.history[0].message = "changed".into();
    let history = rewrite(&stored, &record).unwrap()["history"].take();
    assert_eq!(history.as_array().unwrap().len(), 1);
    assert_holds(&history, &json!([{"message": "changed", "later": "2026-01-02T01:00:00+01:00"}]));
}

#[test]
fn an_unknown_finding_stays_until_the_plan_is_edited() {
    let finding = json!({"reason": "FromALaterVersion", "severity": "error", "message": "m"});
    let stored = json!({"observedGeneration": 1, "findings": [finding]});
    let mut record = read(&stored);
    assert_eq!(rewrite(&stored, &record).unwrap()["findings"], json!([finding]));
    record.observed_generation = Some(2);
    assert_eq!(rewrite(&stored, &record).unwrap()["findings"], json!([]));
}
