use planwatch_engine::Severity::{Error, Warning};
use planwatch_engine::drain::PostgresHold;
use serde_json::json;

use super::*;

fn ledger(why: PostgresHold) -> impl Fn(&Obstacle) -> bool {
    move |obstacle| *obstacle == Obstacle::Operator(Hold::Postgres(Key::new("data", "ledger"), why))
}

/// A database with an instance on each of these workers, the primary first, and each tied to its node.
fn database(nodes: &[u8]) -> Cluster {
    with_role_label(nodes, "cnpg.io/instanceRole")
}

fn with_role_label(nodes: &[u8], key: &str) -> Cluster {
    let labels = |role: &str| json!({ "cnpg.io/cluster": "ledger", key: role });
    let budget = |role: &str, least: usize| json!({ "metadata": { "namespace": "data" }, "spec": { "minAvailable": least, "selector": { "matchLabels": labels(role) } } });
    let mut objects = json!({ "PodDisruptionBudget/ledger-primary": budget("primary", 1) });
    if nodes.len() > 2 {
        objects["PodDisruptionBudget/ledger"] = budget("replica", nodes.len() - 2);
    }
    for (at, node) in (1..).zip(nodes) {
        let (node, role) = (format!("worker-{node}"), if at == 1 { "primary" } else { "replica" });
        let mut instance = pod("data", &node, ("Cluster", "ledger"), labels(role));
        instance["spec"]["nodeSelector"] = json!({ "kubernetes.io/hostname": node });
        objects[format!("AppPod/ledger-{at}")] = instance;
    }
    workers().patch(objects)
}

#[test]
fn a_database_with_a_ready_replica_is_silent_before_and_during_each_drain() {
    for cluster in [database(&[1, 2]), database(&[1, 2, 3]), with_role_label(&[1, 2, 3], "role")] {
        assert_silent(&cluster);
        assert_silent(&draining(cluster.clone(), "worker-1"));
        assert_silent(
            &draining(cluster.clone(), "worker-2").patch(json!({ "AppPod/ledger-2": waiting_for("worker-2") })),
        );
        assert_silent(&draining(cluster, "worker-1").patch(json!({ "AppPod/ledger-2": unready(JUST_NOW) })));
    }
    assert_silent(&draining(database(&[1, 2, 3]), "worker-2").with("AppPod/ledger-2: null"));
}

#[test]
fn a_single_instance_holds_its_node_whatever_else_has_the_databases_label() {
    let pooler = json!({ "cnpg.io/cluster": "ledger", "cnpg.io/poolerName": "rw", "cnpg.io/podRole": "pooler" });
    let cluster = database(&[1]).patch(json!({
        "AppPod/rw-x": pod("data", "worker-2", ("ReplicaSet", "rw"), pooler),
        "AppPod/ledger-9": pod("other", "worker-2", ("Cluster", "ledger"), json!({ "cnpg.io/cluster": "ledger" })),
    }));
    let pinned = assert_held(&cluster, Error, &["worker-1"], ledger(PostgresHold::SingleInstance));
    assert!(!commands(&pinned).concat().contains("instances"), "a second instance would share its node: {pinned:#?}");
    let free = cluster.with("AppPod/ledger-1: {spec: {nodeSelector: null}}");
    let found = assert_held(&free, Error, &["worker-1"], ledger(PostgresHold::SingleInstance));
    assert_eq!(
        commands(&found)[0],
        r#"kubectl -n data patch clusters.postgresql.cnpg.io/ledger --type merge -p '{"spec":{"instances":2}}'"#
    );
}

#[test]
fn an_instance_that_has_long_been_unready_holds_the_others() {
    let ailing = |nodes| database(nodes).patch(json!({ "AppPod/ledger-2": unready(LONG_AGO) }));
    assert_held(&ailing(&[1, 2]), Warning, &["worker-1"], ledger(PostgresHold::NoReadyStandby));
    assert_held(&draining(ailing(&[1, 2]), "worker-1"), Error, &["worker-1"], ledger(PostgresHold::NoReadyStandby));
    assert_held(&ailing(&[1, 2, 3]), Warning, &["worker-1"], ledger(PostgresHold::InstanceNotReady));
    assert_held(&ailing(&[1, 2, 3]), Warning, &["worker-3"], ledger(PostgresHold::ReplicaDown));
}

#[test]
fn instances_that_share_a_node_hold_it_only_if_they_cannot_leave() {
    assert_held(&database(&[1, 1]), Error, &["worker-1"], ledger(PostgresHold::StandbysCordoned));
    assert_silent(&database(&[1, 1]).with("AppPod/ledger-2: {spec: {nodeSelector: null}}"));
    assert_held(&database(&[1, 2, 2]), Warning, &["worker-2"], ledger(PostgresHold::ReplicasShareNode));
    assert_silent(&database(&[1, 1, 2]));
    assert_silent(&database(&[1, 2, 2]).with("AppPod/ledger-2: {spec: {nodeSelector: null}}"));
    let cordoned = database(&[1, 2]).with("Node/worker-2: {spec: {unschedulable: true}}");
    assert_held(&cordoned, Error, &["worker-1"], ledger(PostgresHold::StandbysCordoned));
}

#[test]
fn another_budgets_stall_offers_no_way_round_the_databases() {
    let cluster = database(&[1, 2]).with(
        "{AppPod/db-0: {}, PodDisruptionBudget/db: {metadata: {namespace: shop}, spec: {selector: {}, minAvailable: 1}}}",
    );
    assert_held(&cluster, Error, &["worker-1"], no_slack("shop", "db"));
}

#[test]
fn an_evicted_instance_that_has_ended_or_has_no_pod_yet_is_still_an_instance() {
    let cluster = draining(database(&[1, 2]), "worker-2");
    assert_silent(&cluster.clone().with("AppPod/ledger-2: {status: {phase: Succeeded}}"));
    assert_silent(
        &cluster.with("{AppPod/ledger-2: null, Cluster/ledger: {metadata: {namespace: data}, spec: {instances: 2}}}"),
    );
}

/// The same, with each instance tied to its node by a local volume and not by a selector.
fn on_local_volumes(nodes: &[u8]) -> Cluster {
    (1..).zip(nodes).fold(database(nodes), |cluster, (at, node)| {
        let term = json!({ "key": "kubernetes.io/hostname", "operator": "In", "values": [format!("worker-{node}")] });
        let (affinity, name) = (json!({ "required": { "nodeSelectorTerms": [{ "matchExpressions": [term] }] } }), format!("data-{at}"));
        let volumes = json!([{ "persistentVolumeClaim": { "claimName": name } }]);
        cluster.patch(json!({
            format!("PersistentVolume/{name}"): { "spec": { "nodeAffinity": affinity } },
            format!("PersistentVolumeClaim/{name}"): { "metadata": { "namespace": "data" }, "spec": { "volumeName": name } },
            format!("AppPod/ledger-{at}"): { "spec": { "nodeSelector": null, "volumes": volumes } },
        }))
    })
}

#[test]
fn an_instance_is_rebuilt_in_a_maintenance_window_only_if_another_node_can_take_it() {
    let window = "Cluster/ledger: {metadata: {namespace: data}, spec: {nodeMaintenanceWindow: {inProgress: true, reusePVC: false}}}";
    assert_held(&on_local_volumes(&[1, 1]), Error, &["worker-1"], ledger(PostgresHold::StandbysCordoned));
    assert_silent(&on_local_volumes(&[1, 1]).with(window));
    assert_silent(&on_local_volumes(&[1, 2, 2]).with(window));
    let alone = on_local_volumes(&[1, 1]).with(window).with("{Node/worker-2: null, Node/worker-3: null}");
    assert_held(&alone, Error, &["worker-1"], ledger(PostgresHold::StandbysCordoned));
}

#[test]
fn a_standby_on_a_node_that_an_autoscaler_removes_does_not_take_over() {
    let cluster = database(&[1, 2])
        .with("Node/worker-2: {spec: {taints: [{key: ToBeDeletedByClusterAutoscaler, effect: NoSchedule}]}}");
    assert_held(&cluster, Warning, &["worker-1"], ledger(PostgresHold::StandbysCordoned));
}
