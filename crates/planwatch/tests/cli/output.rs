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
fn the_table_shows_a_fixs_own_caution_beside_that_of_its_plan() {
    let servers = PLAN
        .replace("name: agents", "name: servers\n  labels: {rancher-managed: 'true'}")
        .replace("DoesNotExist", "Exists");
    let agents = format!("{PLAN}  prepare: {{image: rancher/k3s-upgrade, args: [prepare, servers]}}\n");
    let out = run("check --offline -f snapshot-1.yaml -f -", format!("{servers}---\n{agents}")).out;
    let unwrapped = out.split_whitespace().collect::<Vec<_>>().join(" ");
    for caution in ["If cp-1 is left out, Plan agents waits", "Rancher owns this Plan"] {
        assert!(unwrapped.contains(caution), "{out}");
    }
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
