//! Saved snapshots, and files laid over them.

use serde_json::json;

use crate::run::{PLAN, SNAPSHOT, run};

const OVER: &str = "check --offline -f snapshot-1.yaml -f - -o json";

#[test]
fn format_1_opens_and_a_newer_format_is_refused() {
    let ran = run("check --offline -f - -o json", SNAPSHOT);
    assert_eq!(ran.json()["plans"][0]["nodes"][0]["name"], "worker-1");
    assert!(ran.err.contains("2026-01-01T12:00:00Z"), "{}", ran.err);
    run("check --offline -f -", SNAPSHOT.replace("formatVersion: 1", "formatVersion: 2")).refused("newer planwatch");
    run(OVER, "").refused("no Plan");
}

#[test]
fn the_report_says_what_a_change_gains_loses_raises_and_clears() {
    let gpu = PLAN
        .replace("node-role.kubernetes.io/control-plane, operator: DoesNotExist", "pool, operator: In, values: [gpu]");
    let change = &run(OVER, &gpu).json()["changes"][0];
    let taint = json!([{"reason": "UntoleratedTaint", "severity": "error", "nodes": ["gpu-1"]}]);
    assert_eq!((&change["nodesGained"], &change["nodesLost"]), (&json!(["gpu-1"]), &json!(["worker-1"])));
    assert_eq!((&change["findingsNew"], &change["created"]), (&taint, &json!(false)));
    let blocked = SNAPSHOT.replace("matchLabels: {pool: general}", "matchLabels: {pool: gpu}");
    let cured = run(
        &OVER.replace("-f snapshot-1.yaml ", ""),
        format!("{blocked}---\n{gpu}  tolerations: [{{operator: Exists}}]\n"),
    );
    assert_eq!((cured.code, &cured.json()["changes"][0]["findingsGone"]), (0, &taint));
}

#[test]
fn a_plan_without_a_namespace_takes_the_flags_else_its_namesakes() {
    let bare = PLAN.replace("  namespace: system-upgrade\n", "");
    for (flag, namespace, created) in [("", "system-upgrade", false), (" -n other", "other", true)] {
        let report = run(&format!("{OVER}{flag}"), &bare).json();
        assert_eq!(report["plans"].as_array().unwrap().len(), 1);
        assert_eq!(report["plans"][0]["namespace"], namespace);
        assert_eq!(report["changes"][0]["created"], created);
    }
    run(&format!("{OVER} -n other"), PLAN).refused("no Plan in namespace other");
}
