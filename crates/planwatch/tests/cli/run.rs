//! Runs the binary among the fixtures, with no cluster to reach.

use std::io::{Seek, Write};
use std::process::Command;

use serde_json::Value;

pub const PLAN: &str = include_str!("fixtures/plan.yaml");
pub const NODES: &str = include_str!("fixtures/nodes.yaml");
pub const SNAPSHOT: &str = include_str!("fixtures/snapshot-1.yaml");

pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

pub fn command(args: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_planwatch"));
    command.env_clear().current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/fixtures")).args(args.split(' '));
    command
}

pub fn finish(command: &mut Command) -> Ran {
    let (output, text) = (command.output().unwrap(), |bytes| String::from_utf8(bytes).unwrap());
    Ran { code: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
}

pub fn run(args: &str, stdin: impl AsRef<[u8]>) -> Ran {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(stdin.as_ref()).unwrap();
    file.rewind().unwrap();
    finish(command(args).stdin(file))
}

/// Checks standard input against the fixture's nodes.
pub fn check(stdin: impl AsRef<[u8]>) -> Ran {
    run("check --offline -f nodes.yaml -f - -o json", stdin)
}

impl Ran {
    #[track_caller]
    pub fn json(&self) -> Value {
        assert_ne!(self.code, 2, "{}", self.err);
        serde_json::from_str(&self.out).unwrap()
    }

    /// The `check` of each entry in `notChecked`.
    #[track_caller]
    pub fn not_checked(&self) -> Vec<String> {
        let entries = self.json()["notChecked"].take();
        entries.as_array().unwrap().iter().map(|entry| entry["check"].as_str().unwrap().into()).collect()
    }

    /// The field of each finding of the first Plan that has this reason.
    #[track_caller]
    pub fn fields(&self, reason: &str) -> Vec<String> {
        let findings = self.json()["plans"][0]["findings"].take();
        let found = findings.as_array().unwrap().iter().filter(|found| found["reason"] == reason);
        found.map(|found| found["field"].as_str().unwrap_or_default().into()).collect()
    }

    /// The report without its places in files, and without its starts, which move with the clock.
    #[track_caller]
    pub fn verdict(&self) -> Value {
        let mut report = self.json();
        for plan in report["plans"].as_array_mut().unwrap() {
            plan["timing"]["starts"] = Value::Null;
            plan["findings"].as_array_mut().unwrap().iter_mut().for_each(|finding| finding["location"] = Value::Null);
        }
        report
    }

    #[track_caller]
    pub fn refused(&self, words: &str) {
        assert_eq!((self.code, self.out.as_str()), (2, ""));
        assert!(self.err.contains(words), "{}", self.err);
    }
}
