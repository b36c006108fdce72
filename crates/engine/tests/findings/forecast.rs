//! Where a rollout stalls.

use planwatch_engine::{Options, Reason, StepOutcome};
use serde_json::{Value, json};

use crate::cluster::Cluster;

/// With these UIDs and this hash, `printf u3planabc | sha256sum` and so on give SUC's order: 2 3 1 6 4 5.
fn forecast(concurrency: u8, tainted: &[u8], status: &Value) -> Value {
    let plan = json!({ "metadata": { "uid": "plan" }, "spec": { "concurrency": concurrency }, "status": status });
    let cluster = (1..=6).fold(Cluster::healthy().patch_plan("agents", &plan), |cluster, n| {
        let taints = if tainted.contains(&n) { json!([{ "key": "gpu", "effect": "NoSchedule" }]) } else { json!([]) };
        let node = json!({ "metadata": { "uid": format!("u{n}") }, "spec": { "taints": taints } });
        cluster.patch(json!({ format!("Node/worker-{n}"): node }))
    });
    json!(cluster.plan("agents").forecast)
}

#[test]
fn with_uids_and_a_hash_the_stall_is_exact() {
    let status = json!({ "latestHash": "abc" });
    let stall = |upgraded: u8, on: &[&str], never: u8| json!({ "willUpgrade": upgraded, "stallsOn": on, "neverReached": never });
    assert_eq!(forecast(1, &[], &status), stall(6, &[], 0));
    assert_eq!(forecast(1, &[1, 4], &status), stall(2, &["worker-1"], 3));
    assert_eq!(forecast(2, &[1, 4], &status), stall(3, &["worker-1", "worker-4"], 1));
    assert_eq!(forecast(3, &[1, 4], &status), stall(4, &["worker-1", "worker-4"], 0));
    let holding = json!({ "latestHash": "abc", "applying": ["worker-4"] });
    assert_eq!(forecast(1, &[1, 4], &holding), stall(0, &["worker-4"], 5));
}

#[test]
fn without_a_hash_only_what_holds_in_every_order_is_stated() {
    let expected = json!({
        "willUpgrade": null, "stallsOn": null, "neverReached": null,
        "best": { "willUpgrade": 4, "neverReached": 1 },
        "worst": { "willUpgrade": 0, "neverReached": 5 },
    });
    assert_eq!(forecast(1, &[1, 2], &json!({})), expected);
    let spare = forecast(3, &[1, 2], &json!({}));
    assert_eq!((&spare["willUpgrade"], &spare["stallsOn"]), (&json!(4), &json!(["worker-1", "worker-2"])));
}

#[test]
fn a_plan_that_starts_no_job_reaches_no_node() {
    assert_eq!(forecast(0, &[], &json!({})), json!({ "willUpgrade": 0, "stallsOn": [], "neverReached": 6 }));
}

#[test]
fn a_taint_that_comes_after_the_upgrade_pod_stops_only_the_next_version() {
    let landed = Cluster::healthy()
        .with("{live: true, Job/apply: {}, Pod/apply-x: {}}")
        .with("Plan/agents: {status: {applying: [worker-1], latestHash: h, latestVersion: v1.34.1-k3s1}}")
        .with("Node/worker-1: {spec: {taints: [{key: disk, effect: NoSchedule}]}}");
    let stops = |cluster: &Cluster| {
        let options = Options { preview: true, watching: true, following: true, ..Options::default() };
        let plan = cluster.report_with(&options).plans.remove(0);
        assert!(plan.findings[0].is_error() && plan.counts.blocked == 1, "{plan:#?}");
        [
            plan.forecast.unwrap().will_upgrade == Some(0),
            plan.preview.unwrap().steps[0].outcome == StepOutcome::Stalls,
            plan.standing.unwrap().obstacles.iter().any(|found| found.reason == Reason::UntoleratedTaint),
        ]
    };
    assert_eq!(stops(&landed), [false; 3]);
    assert_eq!(stops(&landed.with("Pod/apply-x: {spec: {nodeName: null}, status: {phase: Pending}}")), [true; 3]);
}
