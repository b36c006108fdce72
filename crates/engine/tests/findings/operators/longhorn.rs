use planwatch_engine::Severity::{Error, Warning};
use planwatch_engine::drain::LonghornHold::{
    self, Attached, DrainedTogether, LastHealthyReplica, NoNodeForReplica, OthersCordoned,
};
use planwatch_engine::drain::Operator;
use planwatch_engine::{Coverage, Kind, Need, Options, evaluate};
use serde_json::json;

use super::*;
use crate::cluster::now;

const NAMESPACE: &str = "longhorn-system";

/// Longhorn holds the node for the volume of claim shop/data.
fn volume(expected: LonghornHold) -> impl Fn(&Obstacle) -> bool {
    move |obstacle| {
        let Obstacle::Operator(Hold::Longhorn { why, volumes, .. }) = obstacle else { return false };
        *why == expected
            && matches!(&volumes[..], [only] if only.name == "pvc-1" && only.claim == Some(Key::new("shop", "data")))
    }
}

/// Longhorn on every worker, and one attached volume with a replica on each of these.
fn longhorn(replicas: &[u8]) -> Cluster {
    let mut objects = json!({
        "PersistentVolume/pvc-1": { "spec": { "claimRef": { "namespace": "shop", "name": "data" } } },
        "PersistentVolumeClaim/data": { "metadata": { "namespace": "shop" }, "spec": { "volumeName": "pvc-1" } },
    });
    for at in 1..=3 {
        let (node, name) = (format!("worker-{at}"), format!("instance-manager-{at}"));
        let labels = json!({ "longhorn.io/component": "instance-manager", "longhorn.io/instance-manager-type": "aio",
                             "longhorn.io/node": node, "longhorn.io/data-engine": "v1" });
        let spec = json!({ "minAvailable": 1, "selector": { "matchLabels": labels } });
        objects[format!("PodDisruptionBudget/{name}")] =
            json!({ "metadata": { "namespace": NAMESPACE }, "spec": spec });
        objects[format!("AppPod/{name}")] = pod(NAMESPACE, &node, ("InstanceManager", &name), labels);
        if replicas.contains(&at) {
            let spec = json!({ "volumeName": "pvc-1", "nodeID": node, "desireState": "running", "healthyAt": LONG_AGO, "failedAt": "" });
            objects[format!("Replica/r{at}")] = json!({ "metadata": { "namespace": NAMESPACE }, "spec": spec, "status": { "currentState": "running" } });
        }
    }
    workers().patch(objects)
}

fn set(cluster: Cluster, name: &str, value: &str) -> Cluster {
    cluster.patch(json!({ format!("Setting/{name}"): { "metadata": { "namespace": NAMESPACE }, "value": value } }))
}

fn under(policy: &str, replicas: &[u8]) -> Cluster {
    set(longhorn(replicas), "node-drain-policy", policy)
}

#[test]
fn a_volume_with_a_second_replica_holds_no_node_before_or_during_its_drain() {
    for policy in [
        "block-if-contains-last-replica",
        "allow-if-replica-is-stopped",
        "always-allow",
        "block-for-eviction",
        "block-for-eviction-if-contains-last-replica",
    ] {
        assert_silent(&under(policy, &[1, 2]));
        assert_silent(&draining(under(policy, &[1, 2]), "worker-1"));
    }
}

#[test]
fn a_volumes_only_replica_holds_its_node_and_the_fix_that_risks_it_comes_last() {
    let found = assert_held(&longhorn(&[2]), Error, &["worker-2"], volume(LastHealthyReplica));
    assert_eq!(found.fixes.iter().map(|fix| fix.loses_data).collect::<Vec<_>>(), [false, false, true]);
    assert_eq!(
        commands(&found)[0],
        r#"kubectl -n longhorn-system patch volumes.longhorn.io/pvc-1 --type merge -p '{"spec":{"numberOfReplicas":2}}'"#
    );
    for command in &commands(&found)[1..] {
        assert_silent(&under(command.split('"').nth(3).unwrap(), &[2]));
    }
    assert_held(&longhorn(&[2]).with("live: false"), Error, &["worker-2"], volume(LastHealthyReplica));
    assert_silent(&set(longhorn(&[2]), "allow-node-drain-with-last-healthy-replica", "true"));
    assert_silent(&longhorn(&[2]).with("Replica/r2: {spec: {healthyAt: '', desireState: stopped}}"));
}

#[test]
fn a_second_replica_counts_only_if_it_is_healthy_and_on_an_open_node() {
    for (other, severity, why) in [
        (json!({ "Replica/r2": { "spec": { "failedAt": LONG_AGO } } }), Warning, LastHealthyReplica),
        (json!({ "Replica/r2": { "spec": { "healthyAt": "" } } }), Warning, LastHealthyReplica),
        (json!({ "AppPod/instance-manager-2": unready(LONG_AGO) }), Warning, LastHealthyReplica),
        (
            json!({ "Node/worker-2": { "status": { "conditions": [{ "type": "Ready", "status": "Unknown" }] } } }),
            Warning,
            LastHealthyReplica,
        ),
        (json!({ "Node/worker-2": { "spec": { "unschedulable": true } } }), Error, OthersCordoned),
        (json!({ "Replica/r2": { "spec": { "nodeID": "", "healthyAt": "" } } }), Error, LastHealthyReplica),
        (json!({ "Replica/r2": { "spec": { "nodeID": "worker-1" } } }), Error, LastHealthyReplica),
    ] {
        assert_held(&longhorn(&[1, 2]).patch(other), severity, &["worker-1"], volume(why));
    }
}

#[test]
fn a_replica_that_the_rollout_took_down_is_waited_for_in_silence() {
    let failed = |at: &str| longhorn(&[1, 2]).patch(json!({ "Replica/r1": { "spec": { "failedAt": at } } }));
    assert_silent(&draining(failed(LONG_AGO), "worker-1"));
    assert_silent(&draining(failed(JUST_NOW), "worker-2"));
    assert_silent(&draining(longhorn(&[1, 2]).with("Replica/r1: {spec: {healthyAt: ''}}"), "worker-2"));
    assert_held(&draining(failed(LONG_AGO), "worker-2"), Error, &["worker-2"], volume(LastHealthyReplica));
}

#[test]
fn a_drain_that_has_waited_too_long_names_the_operator_though_its_rule_shows_no_cause() {
    for late in [
        "Job/apply: {metadata: {creationTimestamp: '2026-01-01T11:00:00Z'}}",
        "Job/apply: {status: {conditions: [{type: Failed, status: 'True', reason: DeadlineExceeded}]}}",
    ] {
        let cluster = draining(longhorn(&[1, 2]), "worker-1").with(late);
        assert_held(
            &cluster,
            Error,
            &["worker-1"],
            |obstacle| matches!(obstacle, Obstacle::Operator(Hold::Overdue(Operator::Longhorn, budget)) if budget.namespace == NAMESPACE),
        );
    }
}

#[test]
fn a_stopped_replica_is_let_go_only_under_the_policy_for_that() {
    let stopped = "Replica/r1: {spec: {desireState: stopped}, status: {currentState: stopped}}";
    assert_silent(&under("allow-if-replica-is-stopped", &[1]).with(stopped));
    assert_held(&under("allow-if-replica-is-stopped", &[1]), Error, &["worker-1"], volume(LastHealthyReplica));
    assert_held(
        &under("block-if-contains-last-replica", &[1]).with(stopped),
        Error,
        &["worker-1"],
        volume(LastHealthyReplica),
    );
}

#[test]
fn a_policy_that_moves_replicas_needs_a_node_for_them() {
    let full = under("block-for-eviction", &[1, 2, 3]);
    assert_held(&full, Warning, &["worker-1", "worker-2", "worker-3"], volume(NoNodeForReplica));
    assert_silent(&set(full, "replica-soft-anti-affinity", "true"));
    let last = under("block-for-eviction-if-contains-last-replica", &[1]);
    assert_silent(&last);
    let local = last.with("Replica/r1: {spec: {hardNodeAffinity: worker-1}}");
    assert_held(&local, Error, &["worker-1"], volume(NoNodeForReplica));
}

#[test]
fn nodes_that_are_cordoned_together_wait_for_each_others_replica() {
    let together = |replicas| longhorn(replicas).with("Plan/agents: {spec: {concurrency: 3}}");
    let found = assert_held(&together(&[1, 2]), Warning, &["worker-1", "worker-2"], volume(DrainedTogether));
    assert_silent(&together(&[1, 2]).patch_plan("agents", found.fixes[0].patch.as_ref().unwrap()));
    assert_silent(&longhorn(&[1, 2, 3]).with("Plan/agents: {spec: {concurrency: 2}}"));
}

#[test]
fn a_pod_that_stays_keeps_its_volume_attached() {
    let user = longhorn(&[1, 2]).with("AppPod/db-0: {spec: {volumes: [{persistentVolumeClaim: {claimName: data}}]}}");
    assert_silent(&user);
    let staying = user
        .with("DaemonSet/db: {metadata: {namespace: shop}}")
        .with("AppPod/db-0: {metadata: {ownerReferences: [{kind: DaemonSet, name: db, controller: true}]}}");
    assert_held(&staying, Error, &["worker-1"], volume(Attached));
    assert_silent(&staying.with("PersistentVolume/pvc-1: {spec: {accessModes: [ReadWriteMany]}}"));
}

#[test]
fn the_drivers_budgets_go_with_the_last_attached_volume_of_a_single_node() {
    let spec = json!({ "minAvailable": 1, "selector": { "matchLabels": { "app": "csi-attacher" } } });
    let cluster = under("always-allow", &[1]).patch(json!({
        "AppPod/csi-attacher-x": pod(NAMESPACE, "worker-1", ("ReplicaSet", "csi-attacher"), json!({ "app": "csi-attacher" })),
        "PodDisruptionBudget/csi-attacher": { "metadata": { "namespace": NAMESPACE }, "spec": spec },
    }));
    assert_held(&cluster, Error, &["worker-1"], no_slack(NAMESPACE, "csi-attacher"));
    let gone = |at| {
        format!(
            "{{Node/worker-{at}: null, AppPod/instance-manager-{at}: null, PodDisruptionBudget/instance-manager-{at}: null}}"
        )
    };
    assert_silent(&cluster.with(&gone(2)).with(&gone(3)));
}

#[test]
fn objects_that_cannot_be_read_are_not_checked_and_a_cluster_without_longhorn_asks_for_none() {
    for (kind, severities) in [(Kind::Replica, &[][..]), (Kind::Setting, &[Warning])] {
        let mut snapshot = longhorn(&[1]).snapshot();
        snapshot.coverage.insert(kind, Coverage::Unreadable("missing the right".into()));
        let report = evaluate(&snapshot, &Options::default(), now());
        let stalls = report.all_findings().filter(|found| found.reason == Reason::DrainBlocked);
        assert_eq!(stalls.map(|found| found.severity).collect::<Vec<_>>(), severities);
        assert!(report.not_checked.iter().any(|gap| gap.check == "Longhorn's budgets"), "{report:#?}");
    }
    let needs = workers().report().needs;
    assert!(!needs.iter().any(|need| matches!(need, Need::List(Kind::Replica | Kind::Setting, _))), "{needs:?}");
}

#[test]
fn only_the_settings_that_are_read_keep_their_value() {
    let snapshot = set(under("always-allow", &[]), "backup-target", "s3://private").snapshot();
    assert_eq!(snapshot.longhorn_settings.values().map(|own| &*own.value).collect::<Vec<_>>(), ["", "always-allow"]);
}

#[test]
fn a_volume_that_is_attached_without_a_pod_holds_its_node() {
    let attached = longhorn(&[1, 2])
        .with("Volume/pvc-1: {metadata: {namespace: longhorn-system}, status: {currentNodeID: worker-1}}");
    assert_held(&attached, Warning, &["worker-1"], volume(LonghornHold::AttachedWithoutPod));
    assert_silent(&set(attached.clone(), "detach-manually-attached-volumes-when-cordoned", "true"));
    assert_silent(&attached.with("AppPod/db-0: {spec: {volumes: [{persistentVolumeClaim: {claimName: data}}]}}"));
}
