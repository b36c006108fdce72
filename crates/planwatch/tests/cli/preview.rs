//! `preview`, and what `check` says of versions and times.

use serde_json::json;

use crate::run::run;

const FRIDAY: &str = "--offline -f friday/snapshot.yaml -f friday/plans";

#[test]
fn preview_tells_of_each_node_in_turn_and_exits_as_check_does() {
    let ran = run(&format!("preview {FRIDAY}"), "");
    assert_eq!(ran.code, 1);
    insta::assert_snapshot!("preview", ran.out);

    let servers = run(&format!("preview server-plan {FRIDAY} -o json"), "");
    let plans = servers.json()["plans"].take();
    assert_eq!((servers.code, plans.as_array().unwrap().len()), (0, 1));
    assert_eq!(plans[0]["versions"], json!({"current": ["v1.33.10+k3s1"], "target": "v1.34.11+k3s1"}));
    assert_eq!(
        plans[0]["timing"],
        json!({"starts": "2026-01-03T01:00:00Z", "atLeastSeconds": 0, "expectedSeconds": 360})
    );
    assert_eq!(plans[0]["preview"]["steps"][2]["outcome"], "Upgrades");
}

#[test]
fn check_says_what_a_merge_will_do() {
    let out = run(&format!("check {FRIDAY}"), "").out;
    let line = "v1.33.10+k3s1 → v1.34.11+k3s1: 7 nodes restart, 4 are drained, starts Sat 02:00 Europe/Berlin, in 9 h";
    assert!(out.contains(line), "{out}");
}

#[test]
fn a_plan_is_named_in_any_usual_way_and_one_that_is_not_there_is_refused() {
    for name in ["server-plan", "system-upgrade/server-plan", "plan.upgrade.cattle.io/server-plan"] {
        assert_eq!(run(&format!("check {name} {FRIDAY}"), "").code, 0, "{name}");
    }
    run(&format!("check server-plan servers {FRIDAY}"), "").refused("no Plan servers; the Plans are system-upgrade/");
    run(&format!("check other/server-plan {FRIDAY}"), "").refused("no Plan other/server-plan");
    run(&format!("check nodes.yaml {FRIDAY}"), "").refused("a file goes after -f");
}
