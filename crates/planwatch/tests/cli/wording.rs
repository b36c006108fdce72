//! Headlines, "This change", and flags that would do nothing.

use crate::run::{NODES, PLAN, run};

fn headline(plan: &str) -> String {
    run("check --offline -f nodes.yaml -f -", plan).out.lines().next().unwrap().to_owned()
}

#[test]
fn a_headline_says_none_blocked_only_without_an_error_or_warning() {
    let sound = format!("{PLAN}  tolerations: [{{operator: Exists}}]\n");
    assert_eq!(headline(&sound), "agents   2 nodes, none blocked; 2 to go");
    assert_eq!(headline(&format!("{sound}  typo: 1\n")), "agents   2 nodes; 2 to go; 1 warning");
    let pinned = sound.replace("k3s-upgrade", "k3s-upgrade:v1.33.5-k3s1");
    assert_eq!(headline(&pinned), "agents   2 nodes; 2 to go; 1 error");
}

#[test]
fn a_stall_in_an_unknown_order_is_told_without_ranges() {
    assert_eq!(headline(PLAN), "agents   1 of 2 nodes blocked; stalls on gpu-1, and may never reach 1 other node");
    let two_slots = PLAN.replace("concurrency: 1", "concurrency: 2");
    assert_eq!(headline(&two_slots), "agents   1 of 2 nodes blocked; stalls on gpu-1");
}

#[test]
fn this_change_gives_each_effect_once() {
    let plan = |name: &str| format!("{}  typo: 1\n  other: 2\n---\n", PLAN.replace("agents", name));
    let out = run("check --offline -f snapshot-1.yaml -f -", plan("one") + &plan("two")).out;
    let lines: Vec<&str> = out.lines().skip_while(|line| *line != "This change").map(str::trim).collect();
    let unknown: Vec<&&str> = lines.iter().filter(|line| line.contains("UnknownField")).collect();
    assert_eq!(unknown, [&"one, two: new warning UnknownField"], "{out}");
}

#[test]
fn an_ignore_that_can_match_nothing_is_warned_of() {
    let check = |ignore: &str| run(&format!("check --offline -f - --ignore {ignore}"), format!("{PLAN}---\n{NODES}"));
    let of_a_budget = check("DrainBlocked:longhorn-system/some-budget");
    insta::assert_snapshot!("ignores", of_a_budget.err + &check("TaintDrift:system-upgrade/agents").err);
    let sound = check("UntoleratedTaint:system-upgrade/agents,TaintDrift");
    assert_eq!((of_a_budget.code, sound.code, &*sound.err), (1, 0, ""));
}

#[test]
fn several_contexts_are_refused_where_only_one_could_count() {
    run("snapshot --context a --context b", "").refused("only check and preview");
    run("check --context a --context b --offline -f plan.yaml", "").refused("--offline asks no cluster");
    run("check --all-contexts --offline -f plan.yaml", "").refused("cannot be used with");
}
