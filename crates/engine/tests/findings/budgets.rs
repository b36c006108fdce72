//! Budgets as Kubernetes computes them, and the fixes that are offered for a stall.

use planwatch_engine::drain::{Bar, Obstacle, Shortfall};
use planwatch_engine::{Cause, Finding, Key, Reason, Severity};
use serde_json::{Value, json};

use crate::cluster::Cluster;

const CRASHING: &str = "{conditions: [{type: Ready, status: 'False'}], containerStatuses: [{name: db, state: {waiting: {reason: CrashLoopBackOff}}}]}";
const BARE: &str = "AppPod/debug: {metadata: {labels: {app: debug}, ownerReferences: null}}";

/// Three workers, of which only worker-1 is drained.
fn workers() -> Cluster {
    let spare = json!({ "metadata": { "labels": { "plan.upgrade.cattle.io/agents": "disabled" } } });
    Cluster::healthy()
        .with("{live: true, Plan/agents: {spec: {drain: {}}, status: {latestHash: h, latestVersion: v1.34.1-k3s1}}}")
        .patch(json!({ "Node/worker-2": spare, "Node/worker-3": spare }))
}

/// A replica of shop/db on each worker, under a budget with this limit.
fn database(limit: &str) -> Cluster {
    workers().with(&format!(
        "
StatefulSet/db: {{metadata: {{namespace: shop, uid: db}}, spec: {{replicas: 3}}}}
AppPod/db-0: {{}}
AppPod/db-1: {{spec: {{nodeName: worker-2}}}}
AppPod/db-2: {{spec: {{nodeName: worker-3}}}}
PodDisruptionBudget/db: {{metadata: {{namespace: shop}}, spec: {{selector: {{matchLabels: {{app: db}}}}, {limit}}}}}"
    ))
}

fn stalls(cluster: &Cluster) -> Vec<Finding> {
    cluster.plan("agents").findings.into_iter().filter(|found| found.reason == Reason::DrainBlocked).collect()
}

#[track_caller]
fn stall(cluster: &Cluster, expected: &Obstacle) -> Finding {
    let all = stalls(cluster);
    let found =
        all.iter().find(|found| matches!(&found.cause, Cause::DrainBlocked { obstacle, .. } if obstacle == expected));
    let Some(found) = found else { panic!("no {expected:?} in {all:#?}") };
    found.clone()
}

fn db(why: Shortfall) -> Obstacle {
    Obstacle::Budget(Key::new("shop", "db"), why)
}

fn commands(found: &Finding) -> Vec<&str> {
    found.fixes.iter().filter_map(|fix| fix.command.as_deref()).collect()
}

/// The specs that its fixes merge into a budget.
fn budget_patches(found: &Finding) -> Vec<Value> {
    let patches = commands(found).into_iter().filter(|command| command.contains(" patch poddisruptionbudget/"));
    patches
        .map(|command| serde_json::from_str::<Value>(command.split('\'').nth(1).unwrap()).unwrap()["spec"].take())
        .collect()
}

fn bypasses(found: &Finding) -> bool {
    json!(found.fixes).to_string().contains("disableEviction")
}

#[test]
fn a_finished_job_pod_breaks_only_a_budget_that_needs_a_scale() {
    let finished = "AppPod/migrate-x: {metadata: {ownerReferences: [{kind: Job, name: migrate, controller: true}]}, spec: {nodeName: worker-2}, status: {phase: Succeeded}}";
    for limit in ["maxUnavailable: 1", "minAvailable: 50%"] {
        assert_eq!(stalls(&database(limit)), []);
        let found = stall(&database(limit).with(finished), &db(Shortfall::NoScale));
        assert!(found.is_error() && found.evidence.as_ref().unwrap().contains("shop/migrate-x"), "{found:#?}");
        assert!(commands(&found).contains(&"kubectl -n shop delete pod/migrate-x"), "{found:#?}");
    }
    assert_eq!(stalls(&database("minAvailable: 2").with(finished)), []);
}

#[test]
fn a_budget_that_failed_to_sync_allows_nothing_until_it_has_an_integer_min_available() {
    let owned =
        json!({ "metadata": { "ownerReferences": [{ "kind": "Database", "name": "db", "controller": true }] } });
    let cluster = database("maxUnavailable: 1")
        .patch(json!({ "AppPod/db-0": owned, "AppPod/db-1": owned, "AppPod/db-2": owned }));
    assert_eq!(stalls(&cluster), [], "a custom resource may have a scale");
    let failed = cluster.with(
        "PodDisruptionBudget/db: {status: {expectedPods: 0, conditions: [{type: DisruptionAllowed, status: 'False', reason: SyncFailed}]}}",
    );
    let found = stall(&failed, &db(Shortfall::NoScale));
    assert!(found.is_error(), "{found:#?}");
    assert_eq!(budget_patches(&found), [json!({ "minAvailable": 2, "maxUnavailable": null })]);
}

#[test]
fn a_pod_that_is_being_resized_reserves_its_larger_request_unless_the_resize_is_infeasible() {
    let resized = |wanted: &str, applied: &str, conditions: Value| {
        let requests = |cpu: &str| json!([{ "name": "main", "resources": { "requests": { "cpu": cpu } } }]);
        let replica = json!({ "spec": { "nodeName": "worker-1", "containers": requests("1") } });
        let node = json!({ "status": { "allocatable": { "cpu": "2", "pods": "110" } } });
        database("minAvailable: 1").with("StatefulSet/db: {spec: {replicas: 2}}").patch(json!({
            "Node/worker-1": node, "Node/worker-2": node, "Node/worker-3": null,
            "AppPod/db-0": replica, "AppPod/db-1": replica, "AppPod/db-2": null,
            "AppPod/other": {
                "metadata": { "labels": { "app": "other" }, "ownerReferences": null },
                "spec": { "nodeName": "worker-2", "containers": requests(wanted) },
                "status": { "containerStatuses": requests(applied), "conditions": conditions },
            },
        }))
    };
    for (wanted, applied) in [("500m", "2"), ("2", "500m")] {
        stall(&resized(wanted, applied, json!([])), &db(Shortfall::Unschedulable(Bar::Room("cpu".into()))));
    }
    let infeasible = json!([{ "type": "PodResizePending", "status": "True", "reason": "Infeasible" }]);
    assert_eq!(stalls(&resized("8", "500m", infeasible)), []);
}

#[test]
fn a_pod_whose_daemon_set_is_gone_needs_force() {
    let orphan = workers()
        .with("AppPod/logs-x: {metadata: {ownerReferences: [{kind: DaemonSet, name: logs, controller: true}]}}");
    let found = stall(&orphan, &Obstacle::OrphanedDaemonPod);
    assert!(found.is_error(), "{found:#?}");
    assert_eq!(stalls(&orphan.clone().patch_plan("agents", found.fixes[0].patch.as_ref().unwrap())), []);
    assert_eq!(stalls(&orphan.with("DaemonSet/logs: {metadata: {namespace: shop}}")), []);
}

#[test]
fn a_certain_stall_is_found_behind_any_number_of_warnings() {
    let mut cluster = database("minAvailable: 3");
    for at in 0..60 {
        let app = format!("app-{at}");
        let metadata = json!({ "labels": { "app": app }, "ownerReferences": [{ "kind": "ReplicaSet", "name": app, "controller": true }] });
        let unready = json!({ "conditions": [{ "type": "Ready", "status": "False" }] });
        let spec = json!({ "selector": { "matchLabels": { "app": app } }, "minAvailable": 1 });
        cluster = cluster.patch(json!({
            format!("AppPod/{app}-a"): { "metadata": metadata },
            format!("AppPod/{app}-b"): { "metadata": metadata, "spec": { "nodeName": "worker-2" }, "status": unready },
            format!("PodDisruptionBudget/{app}"): { "metadata": { "namespace": "shop" }, "spec": spec },
        }));
    }
    assert!(stall(&cluster, &db(Shortfall::NoSlack)).is_error());
    assert_eq!(stalls(&cluster).iter().filter(|found| found.severity == Severity::Warning).count(), 60);
}

#[test]
fn adding_a_replica_counts_from_the_replicas_that_the_workload_has() {
    let scale = |limit: &str| {
        let found = stall(&database(limit), &db(Shortfall::NoSlack));
        commands(&found).into_iter().find(|command| command.contains(" scale ")).map(String::from)
    };
    assert_eq!(scale("minAvailable: 3").as_deref(), Some("kubectl -n shop scale statefulset/db --replicas=4"));
    assert_eq!([scale("maxUnavailable: 0"), scale("minAvailable: 100%")], [None, None], "no count of replicas helps");
}

#[test]
fn a_replica_is_not_offered_where_its_new_claim_would_get_no_volume() {
    let provisioner = "StorageClass/disks: {provisioner: example.com/disks}";
    for (claim, storage, is_offered) in [
        ("{}", "{}", false),
        ("{}", provisioner, true),
        ("{storageClassName: disks}", provisioner, true),
        ("{storageClassName: other}", provisioner, false),
        ("{}", "StorageClass/disks: {provisioner: kubernetes.io/no-provisioner}", false),
        ("{}", "PersistentVolume/spare: {status: {phase: Available}}", true),
        ("{}", "PersistentVolume/spare: {status: {phase: Released}}", false),
    ] {
        let set = format!(
            "StatefulSet/db: {{spec: {{volumeClaimTemplates: [{{metadata: {{name: data}}, spec: {claim}}}]}}}}"
        );
        let found = stall(&database("minAvailable: 3").with(&set).with(storage), &db(Shortfall::NoSlack));
        assert_eq!(commands(&found).iter().any(|command| command.contains(" scale ")), is_offered, "{claim} {storage}");
    }
}

#[test]
fn a_widened_budget_keeps_its_form_and_ends_the_stall() {
    for (limit, widened) in [
        ("minAvailable: 3", json!({ "minAvailable": 2, "maxUnavailable": null })),
        ("maxUnavailable: 0", json!({ "minAvailable": null, "maxUnavailable": 1 })),
    ] {
        assert_eq!(budget_patches(&stall(&database(limit), &db(Shortfall::NoSlack))), std::slice::from_ref(&widened));
        assert_eq!(stalls(&database(limit).patch(json!({ "PodDisruptionBudget/db": { "spec": widened } }))), []);
    }
}

#[test]
fn a_budget_that_holds_for_a_failing_replacement_is_neither_widened_nor_bypassed() {
    let cluster = database("maxUnavailable: 1").with(&format!("AppPod/db-1: {{status: {CRASHING}}}"));
    let found = stall(&cluster, &db(Shortfall::Unready));
    assert!(budget_patches(&found).is_empty() && !bypasses(&found), "{found:#?}");
    assert_eq!(commands(&found), ["kubectl -n shop describe pod/db-1"]);
    let evidence = found.evidence.unwrap();
    assert!(evidence.contains("shop/db-1") && evidence.contains("CrashLoopBackOff"), "{evidence}");
}

#[test]
fn crashing_pods_that_hold_a_drain_get_the_policy_that_evicts_them() {
    let cluster = database("maxUnavailable: 1")
        .with(&format!("{{AppPod/db-0: {{status: {CRASHING}}}, AppPod/db-1: {{status: {CRASHING}}}}}"));
    let (found, policy) =
        (stall(&cluster, &db(Shortfall::Unready)), json!({ "unhealthyPodEvictionPolicy": "AlwaysAllow" }));
    assert!(budget_patches(&found) == [policy.clone()] && !bypasses(&found), "{found:#?}");
    assert_eq!(stalls(&cluster.patch(json!({ "PodDisruptionBudget/db": { "spec": policy } }))), []);
}

#[test]
fn force_names_the_pods_that_it_deletes_for_good() {
    let cluster = workers().with(BARE).with(&BARE.replace("debug", "shell"));
    let fix = stall(&cluster, &Obstacle::NoController).fixes.remove(0);
    assert_eq!((&fix.patch, fix.loses_data), (&Some(json!({ "spec": { "drain": { "force": true } } })), true));
    let caution = fix.caution.unwrap();
    assert!(caution.contains("shop/debug") && caution.contains("shop/shell"), "{caution}");
}

#[test]
fn each_blocker_on_a_node_gets_its_own_fix_at_once() {
    let cluster = database("maxUnavailable: 0").with(BARE);
    let force = stall(&cluster, &Obstacle::NoController).fixes.remove(0).patch.unwrap();
    let widened = budget_patches(&stall(&cluster, &db(Shortfall::NoSlack))).remove(0);
    let fixed = cluster.patch_plan("agents", &force).patch(json!({ "PodDisruptionBudget/db": { "spec": widened } }));
    assert_eq!(stalls(&fixed), []);
}
