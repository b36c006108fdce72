//! What is printed, and the exit code.

use std::process::Command;

use serde_json::{Value, json};

use crate::run::{NODES, PLAN, check, command, finish, run};

const CHECK: &str = "check --offline -f snapshot-1.yaml -f plan.yaml";

#[test]
fn check_reads_well_in_a_terminal_and_in_a_pull_request() {
    insta::assert_snapshot!("check", run(CHECK, "").out);
    insta::assert_snapshot!("github", run(&format!("{CHECK} -o github"), "").out);
}

#[test]
fn explain_settles_a_daemonset_a_pending_replica_and_a_stopped_node() {
    for (name, target, code) in
        [("daemonset", "ds/storage", 0), ("pending", "po api-2", 1), ("stopped", "no/edge-1", 1)]
    {
        let ran = run(&format!("explain {target} --offline -f snapshot-1.yaml"), "");
        assert_eq!(ran.code, code, "{}{}", ran.out, ran.err);
        insta::assert_snapshot!(name, ran.out);
    }
    run("explain ds/other --offline -f snapshot-1.yaml", "").refused("not found");
}

#[test]
fn yaml_holds_what_json_holds() {
    for args in [CHECK, "explain node/edge-1 --offline -f snapshot-1.yaml"] {
        let yaml: Value = serde_saphyr::from_str(&run(&format!("{args} -o yaml"), "").out).unwrap();
        assert_eq!(yaml, run(&format!("{args} -o json"), "").json());
    }
}

#[test]
fn every_format_gives_the_same_exit_code() {
    let warned = format!("{PLAN}  tolerations: [{{operator: Exists}}]\n  typo: 1\n");
    let cases =
        [(PLAN, "error", 1), (PLAN, "never", 0), (&warned, "error", 0), (&warned, "warning", 1), ("", "never", 2)];
    for format in ["table", "wide", "json", "yaml", "github", "markdown"] {
        for (plan, least, code) in cases {
            let ran = run(&format!("check --offline -f nodes.yaml -f - -o {format} --fail-on {least}"), plan);
            assert_eq!(ran.code, code, "{format} {least}");
        }
    }
}

#[test]
fn a_closed_pipe_changes_no_exit_code() {
    for (args, code) in [(CHECK, 1), (&format!("{CHECK} -o json"), 1), ("completion bash", 0), ("--help", 0)] {
        let (_, closed) = std::io::pipe().unwrap();
        assert_eq!(finish(command(args).stdout(closed.try_clone().unwrap()).stderr(closed)).code, code, "{args}");
    }
}

#[test]
fn there_is_no_colour_in_a_pipe_or_with_no_color() {
    let coloured =
        |names: &[&str]| finish(command(CHECK).envs(names.iter().map(|name| (name, "1")))).out.contains('\x1b');
    assert!(!coloured(&[]));
    assert!(coloured(&["CLICOLOR_FORCE"]));
    assert!(!coloured(&["CLICOLOR_FORCE", "NO_COLOR"]));
}

#[test]
fn each_shell_gets_completions() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert!(run(&format!("completion {shell}"), "").out.contains("fail-on"), "{shell}");
    }
}

pub const ODD: &str = "a'b\"c $(echo x) `echo y`;%0A,\x1b[2J\r\n::error::z\u{9b}\u{202e}";

#[test]
fn control_characters_stay_text_in_tables_and_annotations() {
    let odd = json!(ODD).to_string().replace('\u{9b}', "\\u009b");
    let text =
        format!("{PLAN}  {odd}: 1\n---\n{NODES}").replace("agents", &odd).replace("gpu-1", &odd).replace("a100", &odd);
    for args in ["check -o table", "check -o wide", "check -o github", "explain node/worker-1"] {
        let out = run(&format!("{args} --offline -f -"), &text).out;
        assert!(out.contains(r"\u{1b}[2J\r\n::error::z"), "{out}");
        assert!(!out.contains(|c: char| (c.is_control() && c != '\n') || c == '\u{202e}'), "{out:?}");
        if args.ends_with("github") {
            assert!(out.contains("%250A%2C"), "{out}");
            assert!(out.lines().all(|line| line.starts_with("::") && line.contains(" title=")), "{out}");
        }
    }
}

#[test]
fn a_pasted_command_hands_kubectl_the_name_and_the_patch_whole() {
    let odd = json!(ODD).to_string().replace('\u{9b}', "\\u009b");
    let name = "a'b\"c $(echo x) `echo y`;*";
    let plan = PLAN.replace("agents", &json!(name).to_string());
    let report = check(format!("{plan}  tolerations: [{{key: other, value: {odd}}}]\n")).json();
    let findings = report["plans"][0]["findings"].as_array().unwrap();
    let fixes = findings.iter().flat_map(|finding| finding["fixes"].as_array().unwrap());
    let patches: Vec<_> = fixes.filter(|fix| fix["patch"].is_object()).collect();
    assert!(!patches.is_empty(), "{report}");
    for fix in patches {
        let script = format!("kubectl() {{ printf '%s\\n' \"$@\"; }}; {}", fix["command"].as_str().unwrap());
        let out = finish(Command::new("sh").args(["-c", &script])).out;
        let words: Vec<_> = out.lines().collect();
        let target = format!("plans.upgrade.cattle.io/{name}");
        assert_eq!(words[..words.len() - 1], ["-n", "system-upgrade", "patch", &target, "--type", "merge", "-p"]);
        assert_eq!(serde_json::from_str::<Value>(words[7]).unwrap(), fix["patch"]);
    }
}

#[test]
fn each_caution_stands_under_its_own_fix_in_every_format() {
    let servers = PLAN
        .replace("name: agents", "name: servers\n  labels: {app.kubernetes.io/managed-by: Helm}")
        .replace("DoesNotExist", "Exists");
    let agents = format!("{PLAN}  prepare: {{image: rancher/k3s-upgrade, args: [prepare, servers]}}\n");
    let print = |format| {
        run(&format!("check --offline -f snapshot-1.yaml -f - -o {format}"), format!("{servers}---\n{agents}"))
    };
    let report = print("json").json();
    let findings = report["plans"][1]["findings"].as_array().unwrap();
    let fixes =
        findings.iter().find(|found| found["reason"] == "UntoleratedTaint").unwrap()["fixes"].as_array().unwrap();
    assert!(fixes.len() > 1 && fixes[0]["caution"] != fixes[1]["caution"], "{fixes:#?}");
    for format in ["table", "wide", "markdown", "github"] {
        let out = print(format).out.replace("%0A", " ").split_whitespace().collect::<Vec<_>>().join(" ");
        let mut rest = out.split_once("cp-1").unwrap().1;
        for words in fixes.iter().flat_map(|fix| [&fix["description"], &fix["caution"]]).filter_map(Value::as_str) {
            rest = rest.split_once(words).unwrap_or_else(|| panic!("{format} lacks {words:?} in its place: {out}")).1;
        }
    }
}

#[test]
fn json_and_yaml_escape_what_a_terminal_would_act_on_and_read_back_the_same() {
    let hostile = "a\u{202e}b\u{9b}c\u{7f}d\u{200f}e\u{1b}[2J\nf";
    let node = json!({
        "apiVersion": "v1", "kind": "Node", "metadata": {"name": "down", "labels": {"kubernetes.io/hostname": "down"}},
        "status": {"conditions": [{"type": "Ready", "status": "False", "message": hostile}]},
    });
    for format in ["json", "yaml"] {
        let out = run(&format!("check --offline -f plan.yaml -f - -o {format}"), node.to_string()).out;
        assert!(out.chars().all(|c| c == '\n' || !planwatch_engine::text::is_active(c)), "{out:?}");
        let report: Value = serde_saphyr::from_str(&out).unwrap();
        assert!(report["plans"][0]["findings"][0]["message"].as_str().unwrap().contains(hostile), "{out}");
    }
}
