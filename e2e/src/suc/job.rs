//! The Job that applies a Plan to one node.

use serde_json::{Value, json};
use sha2::Sha256;

use super::{
    CONTROLLER_LABEL, NAME, NODE_LABEL, PLAN_LABEL, Settings, VERSION_LABEL, hash_label,
    selection::{hostname, is_applying},
};
use crate::{
    json::{Json, hex_digest},
    objects::HOSTNAME,
};

const EXCLUSIVE_LABEL: &str = "upgrade.cattle.io/exclusive";
const KUBECTL_IMAGE: &str = "rancher/kubectl:v1.30.3";

/// The Job is paused until the node is in the Plan's `status.applying`.
pub fn upgrade_job(plan: &Value, node: &Value, settings: Settings) -> Value {
    let hash = plan["status"]["latestHash"].text();
    let labels = json!({
        CONTROLLER_LABEL: NAME,
        EXCLUSIVE_LABEL: (plan["spec"]["exclusive"] == true).to_string(),
        NODE_LABEL: node.name(),
        PLAN_LABEL: plan.name(),
        VERSION_LABEL: plan["status"]["latestVersion"].text(),
        hash_label(plan.name()): hash,
    });
    let deadline = match plan["spec"]["jobActiveDeadlineSecs"].as_u64() {
        Some(0) => None,
        seconds => seconds.or(Some(settings.deadline_seconds.into())),
    };
    let short_name = node.name().split('.').next().unwrap_or_default();
    json!({
        "apiVersion": "batch/v1", "kind": "Job",
        "metadata": {"name": shorten(format!("apply-{}-on-{short_name}-with-{hash}", plan.name())), "labels": labels},
        "spec": {
            "completions": 1,
            "parallelism": u8::from(is_applying(plan, hostname(node))),
            "activeDeadlineSeconds": deadline,
            "backoffLimit": settings.backoff_limit,
            "ttlSecondsAfterFinished": settings.ttl_seconds,
            "podReplacementPolicy": "TerminatingOrFailed",
            "template": {"metadata": {"labels": labels}, "spec": pod_spec(plan, node)},
        },
    })
}

fn pod_spec(plan: &Value, node: &Value) -> Value {
    let spec = &plan["spec"];
    let one_of =
        |key: &str, value: &str| json!({"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]});
    let rivals =
        if spec["exclusive"] == true { one_of(EXCLUSIVE_LABEL, "true") } else { one_of(PLAN_LABEL, plan.name()) };
    let mut tolerations =
        vec![json!({"key": "node.kubernetes.io/unschedulable", "operator": "Exists", "effect": "NoSchedule"})];
    tolerations.extend_from_slice(spec["tolerations"].items());

    let kubectl = |verb| json!({"name": verb, "image": KUBECTL_IMAGE, "args": [verb, node.name()]});
    let mut steps = Vec::new();
    if spec["prepare"].is_object() {
        steps.push(container(plan, "prepare"));
    }
    if spec["drain"].is_object() {
        steps.push(kubectl("drain"));
    } else if spec["cordon"] == true {
        steps.push(kubectl("cordon"));
    }
    let mut upgrade = container(plan, "upgrade");
    upgrade["securityContext"] = json!({"privileged": true});

    json!({
        "hostIPC": true, "hostNetwork": true, "hostPID": true, "restartPolicy": "Never",
        "serviceAccountName": spec["serviceAccountName"], "priorityClassName": spec["priorityClassName"],
        "tolerations": tolerations, "initContainers": steps, "containers": [upgrade],
        "volumes": [{"name": "host-root", "hostPath": {"path": "/"}}],
        "affinity": {
            "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [one_of(HOSTNAME, hostname(node))]}},
            "podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{"labelSelector": rivals, "topologyKey": HOSTNAME}]},
        },
    })
}

/// An image without a tag gets the Plan's version.
fn container(plan: &Value, step: &str) -> Value {
    let spec = &plan["spec"][step];
    let (image, version) = (spec["image"].text(), plan["status"]["latestVersion"].text());
    let tagged = version.is_empty() || image.rsplit('/').next().is_some_and(|name| name.contains(':'));
    let image = if tagged { image.to_owned() } else { format!("{image}:{version}") };
    json!({"name": step, "image": image, "command": spec["command"], "args": spec["args"],
           "volumeMounts": [{"name": "host-root", "mountPath": "/host"}]})
}

/// A Job's name becomes a label value, which holds 63 characters.
fn shorten(name: String) -> String {
    if name.len() <= 63 { name } else { format!("{name:.57}-{:.5}", hex_digest::<Sha256>(&name)) }
}
