//! What 0.1.0 and 0.2.0 offered and wrote still works. The fixtures are those releases' own output: never make them anew.

use std::collections::BTreeSet;

use planwatch_engine::Reason;
use planwatch_source::files;
use serde_json::Value;

use crate::run::run;

/// The folder of each release, and its interface.
const RELEASES: [(&str, &str); 2] = [
    ("released", include_str!("fixtures/released/interface.txt")),
    ("released/0.2.0", include_str!("fixtures/released/0.2.0/interface.txt")),
];

/// `offered` gets a release's snapshot, and the subject of a line of its interface.
#[track_caller]
fn still_offers(section: &str, offered: impl Fn(&str, &str) -> BTreeSet<String>) {
    for (folder, interface) in RELEASES {
        still_offers_of(interface, section, |subject| offered(&format!("{folder}/snapshot.yaml"), subject));
    }
}

#[track_caller]
fn still_offers_of(interface: &str, section: &str, offered: impl Fn(&str) -> BTreeSet<String>) {
    let lines: Vec<_> = interface.lines().filter_map(|line| line.strip_prefix(section)?.split_once(": ")).collect();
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
    still_offers("help ", |_, command| {
        let help = run(&format!("{command} --help"), "").out;
        let options = help.split("Examples:").next().unwrap();
        options.split(|c: char| !c.is_alphanumeric() && c != '-' && c != '_').map(String::from).collect()
    });
    assert_eq!(run("check -A --offline -f released/snapshot.yaml", "").code, 1, "-A is hidden from the help");
}

#[test]
fn every_released_json_key_is_printed() {
    still_offers("json ", |snapshot, command| {
        keys(&run(&format!("{command} --offline -f {snapshot} -o json"), "").json(), "")
    });
}

#[test]
fn every_released_reason_is_in_the_catalogue() {
    still_offers("reason ", |_, _| Reason::ALL.iter().map(ToString::to_string).collect());
}

#[test]
fn a_snapshot_of_each_release_opens_whole() {
    for (folder, _) in RELEASES {
        let path = format!("{}/tests/cli/fixtures/{folder}/snapshot.yaml", env!("CARGO_MANIFEST_DIR"));
        let mut then: Value = serde_saphyr::from_str(&std::fs::read_to_string(&path).unwrap()).unwrap();
        let opened = files::read(&[path.into()]).unwrap().assemble(None, None);
        let header = files::snapshot_header(
            &opened.snapshot,
            &opened.answers,
            then["takenAt"].as_str().unwrap().parse().unwrap(),
        );
        let items = then.as_object_mut().unwrap().remove("items").unwrap();
        then["formatVersion"] = header["formatVersion"].clone();
        assert!(holds(&header, &then), "the header has changed from {then:#}");
        let kept: Vec<Value> = files::snapshot_items(&opened.snapshot).collect();
        for item in items.as_array().unwrap() {
            assert!(kept.iter().any(|now| holds(now, item)), "not kept whole: {item:#}");
        }
    }
}

#[test]
fn a_snapshot_of_the_first_release_says_what_it_lacks_for_a_rehearsal() {
    let ran = run("check --offline -f released/snapshot.yaml -o json", "");
    assert!(ran.not_checked().contains(&"DrainBlocked".into()), "{}", ran.out);
}
