//! A secret that is planted in the input is in no output.

use serde_json::{Value, json};

use crate::registry::Registry;
use crate::run::{PLAN, finish, run};
use crate::server::{Home, Server};

/// It is a number, so that it is also a value of the wrong type.
const SECRET: &str = "8675309";
const CHANNEL: &str = "https://me:8675309@example.com/stable?token=8675309";

/// All that the commands print of this input, in every format.
#[track_caller]
fn printed_without_the_secret(flags: &str, input: &str) -> String {
    let of_check = ["table", "wide", "json", "yaml", "markdown", "github"].map(|format| format!("check -o {format}"));
    let others = ["preview", "preview -o json", "explain plan/agents", "explain plan/agents -o json"].map(String::from);
    let print = |command: &String| {
        let ran = run(&format!("{command} --offline {flags}"), input);
        let said = ran.out + &ran.err;
        assert!(!said.contains(SECRET), "{command} of\n{input}\nprints\n{said}");
        said
    };
    of_check.iter().chain(&others).map(print).collect()
}

/// A Plan whose channel has answered once and then failed, and SUC's Event about that.
fn stored() -> [Value; 2] {
    let failure = format!("Get \"{CHANNEL}\": EOF");
    let conditions = [
        json!({"type": "LatestResolved", "status": "False", "message": failure}),
        json!({"type": "RolloutHealthy", "status": "False", "message": format!("SUC cannot resolve {CHANNEL}.")}),
    ];
    let plan = json!({"apiVersion": "upgrade.cattle.io/v1", "kind": "Plan",
        "metadata": {"name": "agents", "namespace": "su", "uid": "p"},
        "spec": {"concurrency": 1, "nodeSelector": {}, "channel": CHANNEL,
            "upgrade": {"image": "example.com/os", "envs": [{"name": format!("TOKEN={SECRET}")}]}},
        "status": {"latestVersion": format!("stable?token={SECRET}"), "latestHash": "h", "conditions": conditions}});
    let event = json!({"apiVersion": "v1", "kind": "Event", "metadata": {"name": "e", "namespace": "su"},
        "involvedObject": {"kind": "Plan", "name": "agents", "uid": "p"}, "reason": "ResolveFailed", "message": failure});
    [plan, event]
}

#[test]
fn a_channels_credentials_are_redacted_in_a_dump_and_in_an_old_snapshot() {
    let why = format!("spec.upgrade.args.0: invalid type: integer `{SECRET}`, expected a string");
    let dump = json!({"kind": "List", "items": stored()});
    let snapshot = json!({"apiVersion": "planwatch.dev/v1alpha1", "kind": "Snapshot", "formatVersion": 2,
        "takenAt": "2026-01-01T00:00:00Z", "undecodable": [["Plan", "other", "broken", why]], "items": stored()});
    for input in [dump, snapshot] {
        let said = printed_without_the_secret("-f nodes.yaml -f -", &input.to_string());
        assert!(said.contains("Get \"https://REDACTED@example.com/stable?REDACTED\""), "{said}");
    }
}

#[test]
fn a_new_snapshot_holds_no_secret_and_its_channel_is_not_probed() {
    let server = Server::scripted(None, |path| {
        let [plan, event] = stored();
        let mut broken = plan.clone();
        broken["metadata"] = json!({"name": "broken", "namespace": "other"});
        broken["spec"]["upgrade"]["args"] = json!([SECRET.parse::<u32>().unwrap()]);
        let report = json!({"metadata": plan["metadata"], "status": {"rollouts": [], "jobs": [
            {"name": "j", "node": "a", "state": "Stuck", "message": format!("It cannot get {CHANNEL}")}]}});
        let items =
            [("/plans?", json!([plan, broken])), ("su/events?", json!([event])), ("/planreports?", json!([report]))];
        let (_, items) = items.into_iter().find(|(resource, _)| path.contains(resource))?;
        Some(("200 -", json!({"metadata": {}, "items": items}).to_string()))
    });
    let home = Home::new(&json!({"server": server.address}), &json!({}));
    for format in ["json", "yaml"] {
        let saved = finish(&mut home.command(&format!("snapshot -o {format}"))).out;
        for words in ["ResolveFailed", "RolloutHealthy", "It cannot get", "spec.upgrade.args.0"] {
            assert!(saved.contains(words) && !saved.contains(SECRET), "{words}: {saved}");
        }
        let registry = Registry::start();
        let probed = run(&format!("check --offline -f - --probe --registry *={} -o json", registry.address), saved);
        let entries = probed.json()["notChecked"].take();
        let channel = entries.as_array().unwrap().iter().find(|entry| entry["check"] == "The channel").unwrap();
        insta::allow_duplicates! { insta::assert_snapshot!(channel["why"].as_str().unwrap(), @"its URL is redacted in the input: add the Plan's file with -f, or check the cluster") }
    }
}

#[test]
fn a_probe_sends_the_query_and_prints_none_of_it() {
    let registry = Registry::start();
    for path in ["to/v1.34.1+k3s1", "moved/stable", "limited"] {
        let channel = format!("channel: http://{}/c/{path}?token={SECRET}", registry.address);
        let flags = format!("check --offline -f - --probe --registry *={} -o json", registry.address);
        let ran = run(&flags, PLAN.replace("version: v1.34.1+k3s1", &channel));
        assert!(ran.code != 2 && !ran.out.contains(SECRET), "{}", ran.out);
        assert!(registry.requests().iter().any(|head| head.contains(&format!("{path}?token={SECRET}"))));
    }
}

#[test]
fn a_snippet_or_a_decoding_error_quotes_no_secret_in_any_layout() {
    let head = r#""apiVersion": "upgrade.cattle.io/v1", "kind": "Plan""#;
    let one_line = format!(
        r#"{{{head}, "metadata": {{"name": "agents", "annotations": {{"a": "$"}}}}, "spec": {{"password": "$",
        "upgrade": {{"args": ["$"], "command": ["$"], "envs": [{{"name": "A", "value": "$"}}]}}, "channel": "{CHANNEL}"}}}}"#
    )
    .replace('\n', "");
    let secret = r#"{"apiVersion": "v1", "kind": "Secret", "stringData": {"a": "$"}}"#;
    let with = |lines: &str| format!("{PLAN}    {lines}\n");
    for input in [
        format!(r#"{{"kind": "List", "items": [{secret}, {one_line}]}}"#),
        one_line,
        PLAN.replace("concurrency: 1", "concurrency: 0 # $"),
        PLAN.replace("concurrency: 1", "<<: {concurrency: 0, prepare: {args: ['$']}}"),
        PLAN.replace("  name: agents", "  name: agents\n  annotations: {pin: $}"),
        PLAN.replace("upgrade:\n    image: rancher/k3s-upgrade", "upgrade: sh -c $"),
        with("args: [$]"),
        with("args: --token=$"),
        with("command:\n    - $"),
        with("envs: [{name: A, value: $}]"),
        with("envs: ['A=$']"),
        with("envs: [{name: A=$}]"),
        with("envs: [{name: A, value:$}]"),
        with("envs:\n    - {name: A, value: '$', valueFrom: {fieldRef: {fieldPath: x}}}"),
        with("env: [{name: A, value: '$'}]"),
        with("token: $"),
    ] {
        let said = printed_without_the_secret("-f nodes.yaml -f -", &input.replace('$', SECRET));
        assert!(said.contains("<stdin>:"), "no snippet for {input}:\n{said}");
    }
}

#[test]
fn a_snippet_shows_a_harmless_value_as_it_is_written() {
    for (line, shown) in [
        ("  concurrency: 0   # paused", "  concurrency: 0"),
        ("  concurrency: '1'", "  concurrency: '1'"),
        ("  tolerations: [{key: a, operator: exists}]", "  {key: a, operator: exists}"),
        ("  drain: [{force: true}]", "  drain: [{force: true}]"),
        ("  prepare: {args: [a], command: [b]}", "  prepare: {args: …, command: …}"),
        ("  password: a", "  password: …"),
    ] {
        let table = run("check --offline -f nodes.yaml -f -", format!("{PLAN}{line}\n")).out;
        assert!(table.lines().any(|own| own.ends_with(&format!("15 | {shown}"))), "{shown}:\n{table}");
    }
}
