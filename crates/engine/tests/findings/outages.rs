//! The turns and the outages that the controller is given to record. The node was drained from 11:48:05 to 11:48:40.

use planwatch_engine::{Options, PlanVerdict, Reason};
use serde_json::{Value, json};

use crate::cluster::Cluster;

fn at(time: &str) -> String {
    format!("2026-01-01T11:{time}Z")
}

fn drained() -> Cluster {
    let step = json!({"name": "drain", "state": {"terminated": {"startedAt": at("48:05"), "finishedAt": at("48:40")}}});
    let status = json!({"phase": "Succeeded", "initContainerStatuses": [step]});
    Cluster::twin(Reason::WorkloadRegressed)
        .with("StatefulSet/db: {metadata: {namespace: shop}}")
        .patch(json!({"Pod/apply-x": {"spec": {"nodeName": "worker-1"}, "status": status}}))
}

/// Without a time of readiness, it is not ready yet.
fn pod(created: &str, ready: Option<&str>) -> Value {
    let status = if ready.is_some() { "True" } else { "False" };
    let condition = json!({"type": "Ready", "status": status, "lastTransitionTime": at(ready.unwrap_or(created))});
    json!({"metadata": {"creationTimestamp": at(created)}, "status": {"conditions": [condition]}})
}

fn verdict(cluster: &Cluster) -> PlanVerdict {
    cluster.report_with(&Options { watching: true, ..Options::default() }).plans.remove(0)
}

fn outage(patch: Value) -> Option<(String, Option<String>)> {
    let outage = verdict(&drained().patch(patch)).outages.into_iter().find(|own| own.workload == "shop/db")?;
    assert_eq!(outage.node.as_deref(), Some("worker-1"));
    Some((outage.start.to_string(), outage.end.map(|end| end.to_string())))
}

#[test]
fn a_turn_has_its_cordon_its_drain_and_its_end() {
    let visit = json!(verdict(&drained()).visits[0]);
    let times = ["start", "cordoned", "drained", "end"].map(|key| visit[key].as_str().unwrap().to_owned());
    assert_eq!(times, ["48:00", "48:05", "48:40", "50:00"].map(at));
}

#[test]
fn an_outage_runs_from_the_last_eviction_until_the_first_replacement_is_ready() {
    assert_eq!(outage(json!({"AppPod/db-0": pod("48:10", None)})), Some((at("48:10"), None)));
    let both = json!({"AppPod/db-0": pod("48:10", Some("49:00")), "AppPod/db-1": pod("48:12", Some("49:30"))});
    assert_eq!(outage(both), Some((at("48:12"), Some(at("49:00")))));

    let mut stopping = pod("20:00", Some("20:10"));
    stopping["metadata"]["deletionTimestamp"] = at("48:36").into();
    assert_eq!(outage(json!({"AppPod/db-0": stopping})), Some((at("48:06"), None)));
}

#[test]
fn replicas_that_move_in_turn_and_pods_that_no_drain_replaced_are_no_outage() {
    let moved = || pod("48:10", Some("48:20"));
    for patch in [
        json!({"AppPod/db-0": moved(), "AppPod/db-1": pod("48:25", Some("48:35"))}),
        json!({"AppPod/db-0": moved(), "AppPod/db-1": pod("20:00", Some("20:10"))}),
        json!({"AppPod/db-0": pod("49:30", Some("49:50"))}),
        json!({"AppPod/db-0": moved(), "StatefulSet/db": {"metadata": {"creationTimestamp": at("48:10")}}}),
        json!({"AppPod/db-0": moved(), "StatefulSet/db": {"status": {"currentRevision": "a", "updateRevision": "b"}}}),
    ] {
        assert_eq!(outage(patch.clone()), None, "{patch}");
    }
}

#[test]
fn a_deployment_without_replicas_begins_no_outage_while_the_list_of_pods_has_a_ready_one() {
    let emptied = || {
        Cluster::fixture(Reason::WorkloadRegressed)
            .with("Deployment/web: {status: {replicas: 0}}")
            .with("Answer/deployments: {need: {list: [Deployment, cluster]}, answer: listed}")
    };
    let starts =
        |cluster: Cluster| verdict(&cluster).outages.iter().map(|own| own.start.to_string()).collect::<Vec<_>>();
    assert_eq!(starts(emptied().patch(json!({"AppPod/web-1-a": {"status": {"phase": "Failed"}}}))), [at("48:10")]);
    assert_eq!(starts(emptied().patch(json!({"AppPod/web-1-a": pod("20:00", Some("20:10"))}))), [""; 0]);
}
