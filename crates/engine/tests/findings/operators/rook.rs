use planwatch_engine::Severity::Warning;
use planwatch_engine::drain::RookHold::{self, MonitorsDown, OsdsDown, PlacementGroupsUnclean};
use serde_json::json;

use super::*;

const NAMESPACE: &str = "rook-ceph";

fn rook(why: RookHold) -> impl Fn(&Obstacle) -> bool {
    let expected = Obstacle::Operator(Hold::Rook(NAMESPACE.into(), why));
    move |obstacle| *obstacle == expected
}

fn budget(most: u8, selector: &Value) -> Value {
    json!({ "metadata": { "namespace": NAMESPACE }, "spec": { "maxUnavailable": most, "selector": selector } })
}

/// Two OSDs and a monitor on each worker, all tied to their nodes.
fn ceph() -> Cluster {
    let osds = json!({ "matchExpressions": [{ "key": "app", "operator": "In", "values": ["rook-ceph-osd"] }] });
    let mut objects = json!({
        "PodDisruptionBudget/rook-ceph-osd": budget(1, &osds),
        "PodDisruptionBudget/rook-ceph-mon-pdb": budget(1, &json!({ "matchLabels": { "app": "rook-ceph-mon" } })),
    });
    for at in 1..=3 {
        let node = format!("worker-{at}");
        for (daemon, id) in [("osd", at), ("osd", at + 3), ("mon", at)] {
            let mut labels =
                json!({ "app": format!("rook-ceph-{daemon}"), daemon: id.to_string(), "pod-template-hash": "x" });
            if daemon == "osd" {
                labels["topology-location-host"] = json!(node);
            }
            let mut own = pod(NAMESPACE, &node, ("ReplicaSet", &format!("rook-ceph-{daemon}-{id}-x")), labels);
            own["spec"]["nodeSelector"] = json!({ "kubernetes.io/hostname": node });
            objects[format!("AppPod/{daemon}-{id}")] = own;
        }
    }
    workers().patch(objects)
}

/// The budgets as they are while Ceph recovers from the loss of worker-1.
fn recovering() -> Cluster {
    let barred = |host: &str| budget(0, &json!({ "matchLabels": { "topology-location-host": host } }));
    ceph().patch(json!({
        "PodDisruptionBudget/rook-ceph-osd": null,
        "PodDisruptionBudget/rook-ceph-osd-host-worker-2": barred("worker-2"),
        "PodDisruptionBudget/rook-ceph-osd-host-worker-3": barred("worker-3"),
    }))
}

#[test]
fn a_healthy_ceph_is_silent_also_while_rook_bars_the_other_nodes() {
    assert_silent(&ceph());
    let away = waiting_for("worker-1");
    assert_silent(&draining(recovering(), "worker-1").patch(json!({
        "AppPod/osd-1": away, "AppPod/osd-4": away, "AppPod/mon-1": away,
        "PodDisruptionBudget/rook-ceph-mon-pdb": { "spec": { "maxUnavailable": 0 } },
    })));
    assert_silent(&draining(recovering(), "worker-2"));
}

#[test]
fn an_osd_that_is_down_holds_the_other_nodes_until_ceph_has_recovered_without_it() {
    let down = json!({ "AppPod/osd-1": unready(LONG_AGO) });
    for cluster in [ceph(), recovering()] {
        assert_held(
            &cluster.patch(down.clone()),
            Warning,
            &["worker-2", "worker-3"],
            rook(OsdsDown(vec![Key::new(NAMESPACE, "rook-ceph-osd-1")])),
        );
    }
    assert_held(&recovering(), Warning, &["worker-2", "worker-3"], rook(PlacementGroupsUnclean));
    let terms = "[{key: app, operator: In, values: [rook-ceph-osd]}, {key: osd, operator: NotIn, values: ['1']}]";
    let without = format!("PodDisruptionBudget/rook-ceph-osd: {{spec: {{selector: {{matchExpressions: {terms}}}}}}}");
    assert_silent(&ceph().patch(down).with(&without));
}

#[test]
fn a_monitor_that_is_down_holds_every_node_that_has_one() {
    let cluster = ceph().patch(json!({ "AppPod/mon-1": unready(LONG_AGO) }));
    assert_held(
        &cluster,
        Warning,
        &["worker-1", "worker-2", "worker-3"],
        rook(MonitorsDown(vec![Key::new(NAMESPACE, "rook-ceph-mon-1")])),
    );
}

#[test]
fn a_client_cannot_unmount_once_its_own_drain_has_evicted_all_of_ceph() {
    let client = ceph().with(
        "{PersistentVolume/pv: {spec: {csi: {driver: rook-ceph.rbd.csi.ceph.com}}},
          PersistentVolumeClaim/data: {metadata: {namespace: shop}, spec: {volumeName: pv}},
          AppPod/db-0: {spec: {volumes: [{persistentVolumeClaim: {claimName: data}}]}}}",
    );
    assert_silent(&client);
    let one_monitor = client.with("{AppPod/mon-2: null, AppPod/mon-3: null}");
    assert_held(&one_monitor, Warning, &["worker-1"], rook(RookHold::LeavesBeforeClients));
}
