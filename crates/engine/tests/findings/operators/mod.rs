//! Budgets that their operators release, with the objects as Longhorn, CloudNativePG and Rook make them.

mod longhorn;
mod others;
mod postgres;
mod rook;

use planwatch_engine::drain::{Hold, Obstacle, Shortfall};
use planwatch_engine::{Cause, Finding, Key, Reason, Severity};
use serde_json::{Value, json};

use crate::cluster::Cluster;

const LONG_AGO: &str = "2026-01-01T08:00:00Z";
const JUST_NOW: &str = "2026-01-01T11:59:30Z";

/// Three workers, all still to be drained.
fn workers() -> Cluster {
    Cluster::healthy()
        .with("{live: true, Node/worker-2: {}, Node/worker-3: {}}")
        .with("Plan/agents: {spec: {drain: {}}, status: {latestHash: h, latestVersion: v1.34.1-k3s1}}")
}

/// The node's drain has been running for ten minutes.
fn draining(cluster: Cluster, node: &str) -> Cluster {
    let labels = json!({ "plan.upgrade.cattle.io/agents": "h", "upgrade.cattle.io/node": node });
    let steps = json!([{ "name": "drain", "state": { "running": {} } }]);
    cluster.patch(json!({
        "Plan/agents": { "status": { "applying": [node] } },
        format!("Node/{node}"): { "spec": { "unschedulable": true } },
        "Job/apply": { "metadata": { "creationTimestamp": "2026-01-01T11:50:00Z", "labels": labels } },
        "Pod/apply-x": { "spec": { "nodeName": node }, "status": { "initContainerStatuses": steps } },
    }))
}

fn pod(namespace: &str, node: &str, (kind, owner): (&str, &str), mut labels: Value) -> Value {
    labels["app"] = labels["app"].take();
    let owners = json!([{ "kind": kind, "name": owner, "controller": true }]);
    json!({ "metadata": { "namespace": namespace, "labels": labels, "ownerReferences": owners }, "spec": { "nodeName": node } })
}

fn unready(since: &str) -> Value {
    json!({ "status": { "conditions": [{ "type": "Ready", "status": "False", "lastTransitionTime": since }] } })
}

/// A pod that was evicted from the one node on which it can run.
fn waiting_for(node: &str) -> Value {
    let spec = json!({ "nodeName": null, "nodeSelector": { "kubernetes.io/hostname": node } });
    json!({ "spec": spec, "status": { "phase": "Pending" } })
}

fn stalls(cluster: &Cluster) -> Vec<Finding> {
    let mut findings = cluster.plan("agents").findings;
    findings.retain(|found| found.reason == Reason::DrainBlocked);
    findings
}

#[track_caller]
fn assert_silent(cluster: &Cluster) {
    assert_eq!(stalls(cluster), []);
    assert_eq!(cluster.watched().iter().find(|found| found.severity > Severity::Info), None);
}

/// The finding with this obstacle, after checking that no finding goes round a budget.
#[track_caller]
fn assert_held(
    cluster: &Cluster,
    severity: Severity,
    nodes: &[&str],
    is_expected: impl Fn(&Obstacle) -> bool,
) -> Finding {
    let all = stalls(cluster);
    assert!(!json!(all).to_string().contains("disableEviction"), "{all:#?}");
    let found =
        all.iter().find(|found| matches!(&found.cause, Cause::DrainBlocked { obstacle, .. } if is_expected(obstacle)));
    let Some(found) = found else { panic!("no such obstacle in {all:#?}") };
    assert!(found.severity == severity && found.nodes == nodes, "{found:#?}");
    found.clone()
}

fn no_slack(namespace: &str, budget: &str) -> impl Fn(&Obstacle) -> bool + use<> {
    let expected = Obstacle::Budget(Key::new(namespace, budget), Shortfall::NoSlack);
    move |obstacle| *obstacle == expected
}

fn commands(found: &Finding) -> Vec<&str> {
    found.fixes.iter().filter_map(|fix| fix.command.as_deref()).collect()
}
