//! The Nodes and Plans of an ordinary k3s cluster, for a scenario to alter.

use serde_json::{Value, json};

use crate::{api::NAMESPACE, json::now};

pub const OLD_VERSION: &str = "v1.33.6+k3s1";
pub const NEW_VERSION: &str = "v1.34.3+k3s1";
pub const HOSTNAME: &str = "kubernetes.io/hostname";
pub const CONTROL_PLANE: &str = "node-role.kubernetes.io/control-plane";
const ETCD: &str = "node-role.kubernetes.io/etcd";

/// A Ready node with no role and no taint.
pub fn worker(name: &str) -> Value {
    let resources = json!({"cpu": "4", "memory": "8Gi", "pods": "110"});
    json!({
        "apiVersion": "v1", "kind": "Node",
        "metadata": {"name": name, "labels": {HOSTNAME: name, "kubernetes.io/os": "linux"}},
        "spec": {},
        "status": {
            "capacity": resources, "allocatable": resources,
            "conditions": [ready_condition(true)],
            "nodeInfo": {"kubeletVersion": OLD_VERSION, "operatingSystem": "linux"},
        },
    })
}

/// A server without embedded etcd, whose step from [`OLD_VERSION`] would be a known risk.
pub fn server(name: &str) -> Value {
    let mut node = worker(name);
    node["metadata"]["labels"][CONTROL_PLANE] = json!("true");
    node
}

/// A node of a dedicated pool, with [`monitoring_taint`].
pub fn monitor(name: &str) -> Value {
    let mut node = worker(name);
    node["metadata"]["labels"]["node-role.kubernetes.io/monitor"] = json!("true");
    node["spec"]["taints"] = json!([monitoring_taint()]);
    node
}

/// Also the narrowest toleration of itself.
pub fn monitoring_taint() -> Value {
    json!({"key": "workload", "value": "monitoring", "effect": "NoSchedule"})
}

pub(crate) fn ready_condition(alive: bool) -> Value {
    let (status, reason, message) = if alive {
        ("True", "KubeletReady", "kubelet is posting ready status")
    } else {
        ("Unknown", "NodeStatusUnknown", "Kubelet stopped posting node status.")
    };
    json!({"type": "Ready", "status": status, "reason": reason, "message": message,
           "lastHeartbeatTime": now(), "lastTransitionTime": now()})
}

/// A volume that the nodes with this label reach, or without a value every node.
pub fn volume(name: &str, key: &str, value: Option<&str>) -> Value {
    let term = |value| json!({"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]});
    json!({
        "metadata": {"name": name},
        "spec": {
            "capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": "/data"},
            "nodeAffinity": value.map(|value| json!({"required": {"nodeSelectorTerms": [term(value)]}})),
        },
    })
}

/// A claim as the volume controller leaves it. With an empty `volume` it is not bound yet.
pub fn bound_claim(name: &str, volume: &str) -> Value {
    let annotations = (!volume.is_empty()).then(|| json!({"pv.kubernetes.io/bind-completed": "yes"}));
    json!({
        "metadata": {"name": name, "annotations": annotations},
        "spec": {"volumeName": volume, "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
    })
}

/// A Plan that takes the selected nodes to [`NEW_VERSION`], one at a time.
pub fn plan(name: &str, node_selector: &Value) -> Value {
    json!({
        "apiVersion": "upgrade.cattle.io/v1", "kind": "Plan",
        "metadata": {"name": name, "namespace": NAMESPACE},
        "spec": {
            "concurrency": 1, "cordon": true, "version": NEW_VERSION, "serviceAccountName": NAMESPACE,
            "nodeSelector": node_selector, "upgrade": {"image": "rancher/k3s-upgrade"},
        },
    })
}

pub fn server_plan() -> Value {
    plan("server-plan", &json!({"matchExpressions": [{"key": CONTROL_PLANE, "operator": "Exists"}]}))
}

/// "Not control-plane, not etcd", which also selects every dedicated pool.
pub fn agent_plan() -> Value {
    let terms = [CONTROL_PLANE, ETCD].map(|role| json!({"key": role, "operator": "DoesNotExist"}));
    plan("agent-plan", &json!({"matchExpressions": terms}))
}

/// A maintenance window that opens in three days.
pub fn closed_window() -> Value {
    let day = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(72);
    let weekday = day.strftime("%A").to_string().to_lowercase();
    json!({"days": [weekday], "startTime": "02:00", "endTime": "04:00", "timeZone": "UTC"})
}
