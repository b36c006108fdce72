//! A file takes memory for its text and for what is kept of it, and not for each of its values.
#![cfg(target_os = "linux")]

use std::process::Command;

use crate::run::{PLAN, check, finish};

/// As a tree of values, each of these files would take more than the limit.
#[test]
fn what_is_not_read_takes_no_memory_in_any_shape_or_key_order() {
    let bulk = format!("[{}0]", r#"{"a":0},"#.repeat(120_000));
    let (other, account) = (r#""apiVersion":"v1","kind":"ConfigMap""#, r#""apiVersion":"v1","kind":"ServiceAccount""#);
    let snapshot =
        r#""apiVersion":"planwatch.dev/v1","kind":"Snapshot","formatVersion":2,"takenAt":"2026-01-01T00:00:00Z""#;
    let expected = check(PLAN).code;
    for text in [
        format!(r#"{{"data":{bulk},{other}}}"#),
        format!(r#"{{"items":{bulk},"kind":"List"}}"#),
        format!(r#"{{"items":{bulk},{snapshot}}}"#),
        format!(r#"{{"unread":{bulk},{account},"metadata":{{"name":"a"}}}}"#),
        r#"{"a":0}"#.repeat(120_000),
        format!("data: {bulk}\napiVersion: v1\nkind: ConfigMap"),
    ] {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, &text).unwrap();
        let script = r#"ulimit -d 49152 && exec "$0" check --offline -f nodes.yaml -f plan.yaml -f "$1""#;
        let mut command = Command::new("/bin/sh");
        command.args(["-c", script, env!("CARGO_BIN_EXE_planwatch")]).arg(file.path());
        // Each thread's stack counts against the limit.
        command.env_clear().env("TOKIO_WORKER_THREADS", "1");
        let ran = finish(command.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/fixtures")));
        assert_eq!(ran.code, expected, "{}…: {}", &text[..40], ran.err);
    }
}
