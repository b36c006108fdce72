//! `can-drain`, on a cluster without SUC.

use serde_json::{Value, json};

use crate::run::{Ran, run};

/// Nodes a, b and c. The two replicas of shop/web are on a and b and may run only there. c has a pod without a controller.
fn cluster() -> String {
    let node = |name: &str, pool: &str| {
        json!({"apiVersion": "v1", "kind": "Node",
            "metadata": {"name": name, "labels": {"kubernetes.io/hostname": name, "pool": pool}}})
    };
    let web = |node: &str| {
        let owners = json!([{"kind": "ReplicaSet", "name": "web", "controller": true}]);
        json!({"apiVersion": "v1", "kind": "Pod",
            "metadata": {"name": format!("web-{node}"), "namespace": "shop", "labels": {"app": "web"}, "ownerReferences": owners},
            "spec": {"nodeName": node, "nodeSelector": {"pool": "web"}}, "status": {"phase": "Running"}})
    };
    let debug = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "debug", "namespace": "tools"},
        "spec": {"nodeName": "c"}, "status": {"phase": "Running"}});
    let budget = json!({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget",
        "metadata": {"name": "web", "namespace": "shop"},
        "spec": {"minAvailable": 1, "selector": {"matchLabels": {"app": "web"}}}});
    let items = [node("a", "web"), node("b", "web"), node("c", "tools"), web("a"), web("b"), debug, budget];
    json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string()
}

fn can_drain(args: &str) -> Ran {
    run(&format!("can-drain {args} --offline -f -"), cluster())
}

/// One key of each step.
fn steps(args: &str, key: &str) -> Value {
    let report = can_drain(&format!("{args} -o json")).json();
    report["preview"]["steps"].as_array().unwrap().iter().map(|step| step[key].clone()).collect()
}

#[test]
fn the_exit_code_says_whether_the_drains_finish_with_these_flags() {
    for (args, code) in [
        ("a b", 0),
        ("node/a", 0),
        ("c", 1),
        ("--all", 1),
        ("c --force", 0),
        ("c --force=false", 1),
        ("c --pod-selector app=web", 0),
        ("c --ignore DrainBlocked", 0),
        ("a --ignore-daemonsets --delete-emptydir-data --grace-period -1 --timeout 5m", 0),
        ("a b --keep-cordoned", 1),
        ("a b --keep-cordoned --disable-eviction", 0),
        ("a b --concurrency 2", 0),
    ] {
        let ran = can_drain(args);
        assert_eq!(ran.code, code, "{args}: {}{}", ran.out, ran.err);
    }
}

#[test]
fn named_nodes_go_in_their_order_and_selected_ones_by_name() {
    assert_eq!(steps("b a", "node"), json!(["b", "a"]));
    assert_eq!(steps("-l pool=web", "node"), json!(["a", "b"]));
    assert_eq!(steps("--all", "node"), json!(["a", "b", "c"]));
    assert_eq!(steps("a c b", "outcome"), json!(["Upgrades", "Stalls", "NeverReached"]));
}

#[test]
fn a_replacement_waits_for_the_uncordon_if_its_nodes_are_drained_together() {
    assert_eq!(steps("a b", "pending"), json!([[], []]));
    assert_eq!(steps("a b --concurrency 2", "pending"), json!([["shop/web"], []]));
}

#[test]
fn the_json_gives_the_finding_with_kubectls_flag_and_the_pod_that_it_deletes() {
    let report = can_drain("c -o json").json();
    let finding = &report["findings"][0];
    assert_eq!(
        json!([finding["reason"], finding["severity"], finding["nodes"]]),
        json!(["DrainBlocked", "error", ["c"]])
    );
    let fix = &finding["fixes"][0];
    assert!(fix["patch"].is_null() && fix["description"].as_str().unwrap().contains("--force"), "{fix}");
    assert!(fix["losesData"] == true && fix["caution"].as_str().unwrap().contains("tools/debug"), "{fix}");
    assert_eq!(json!([report["preview"]["inOrder"], report["preview"]["concurrency"]]), json!([true, 1]));
}

#[test]
fn the_table_gives_each_drain_and_each_fix() {
    insta::assert_snapshot!("table", can_drain("--all --keep-cordoned").out);
}

#[test]
fn a_selection_that_checks_nothing_is_refused() {
    can_drain("a typo").refused("typo");
    can_drain("a a").refused("node a");
    can_drain("-l pool=none").refused("no node");
    can_drain("-l =").refused("--selector");
    can_drain("a --all").refused("--all");
    can_drain("a --concurrency 0").refused("--concurrency");
    run("can-drain --offline -f -", cluster()).refused("NODE");
}
