//! What 0.1.0 offered and wrote still works. The fixtures are that release's own output: never make them anew.

use std::collections::BTreeSet;

use planwatch_engine::Reason;
use planwatch_source::files;
use serde_json::Value;

use crate::run::run;

const INTERFACE: &str = include_str!("fixtures/released/interface.txt");
const SNAPSHOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/fixtures/released/snapshot.yaml");

#[track_caller]
fn still_offers(section: &str, offered: impl Fn(&str) -> BTreeSet<String>) {
    let lines: Vec<_> = INTERFACE.lines().filter_map(|line| line.strip_prefix(section)?.split_once(": ")).collect();
    assert!(!lines.is_empty());
    for lines in lines.chunk_by(|a, b| a.0 == b.0) {
        let now = offered(lines[0].0);
        let gone: Vec<_> = lines.iter().flat_map(|line| line.1.split(' ')).filter(|it| !now.contains(*it)).collect();
        assert!(gone.is_empty(), "{section}{} has lost {gone:?}", lines[0].0);
    }
}

fn keys(value: &Value, path: &str) -> BTreeSet<String> {
    match value {
        Value::Array(items) => items.iter().flat_map(|item| keys(item, path)).collect(),
        Value::Object(map) => {
            let fields = map.iter().map(|(key, value)| (format!("{path}.{key}"), value));
            fields.flat_map(|(path, value)| keys(value, &path).into_iter().chain([path])).collect()
        }
        _ => BTreeSet::new(),
    }
}

/// Whether `now` has all that `then` has.
fn holds(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (_, Value::Object(map)) => map.iter().all(|(key, value)| now.get(key).is_some_and(|now| holds(now, value))),
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| holds(now, then))
        }
        _ => now == then,
    }
}

#[test]
fn every_released_flag_value_and_variable_is_in_the_help() {
    still_offers("help ", |command| {
        let help = run(&format!("{command} --help"), "").out;
        let options = help.split("Examples:").next().unwrap();
        options.split(|c: char| !c.is_alphanumeric() && c != '-' && c != '_').map(String::from).collect()
    });
    assert_eq!(run("check -A --offline -f released/snapshot.yaml", "").code, 1, "-A is hidden from the help");
}

#[test]
fn every_released_json_key_is_printed() {
    still_offers("json ", |command| {
        keys(&run(&format!("{command} --offline -f released/snapshot.yaml -o json"), "").json(), "")
    });
}

#[test]
fn every_released_reason_is_in_the_catalogue() {
    still_offers("reason ", |_| Reason::ALL.iter().map(ToString::to_string).collect());
}

#[test]
fn a_snapshot_of_the_release_opens_whole() {
    let mut then: Value = serde_saphyr::from_str(&std::fs::read_to_string(SNAPSHOT).unwrap()).unwrap();
    let opened = files::read(&[SNAPSHOT.into()]).unwrap().assemble(None, None).snapshot;
    let now = files::save(&opened, then["takenAt"].as_str().unwrap().parse().unwrap());
    let items = then.as_object_mut().unwrap().remove("items").unwrap();
    then["formatVersion"] = now["formatVersion"].clone();
    assert!(holds(&now, &then), "the header has changed from {then:#}");
    for item in items.as_array().unwrap() {
        assert!(now["items"].as_array().unwrap().iter().any(|now| holds(now, item)), "not kept whole: {item:#}");
    }
}

#[test]
fn a_snapshot_of_the_release_says_what_it_lacks_for_a_rehearsal() {
    let lacks = run("check --offline -f released/snapshot.yaml -o json", "").json()["notChecked"].to_string();
    assert!(lacks.contains("format 1, which holds no budget's limit"), "{lacks}");
}
