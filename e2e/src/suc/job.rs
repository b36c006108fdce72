//! The Job that applies a Plan to one node.

use anyhow::{Context, Result};
use jiff::SignedDuration;
use serde_json::{Value, json};
use sha2::Sha256;

use super::{
    CONTROLLER_LABEL, NAME, NODE_LABEL, PLAN_LABEL, Settings, VERSION_LABEL, hash_label,
    selection::{hostname, is_applying},
    steps,
};
use crate::{
    json::{Json, hex_digest},
    objects::HOSTNAME,
};

const EXCLUSIVE_LABEL: &str = "upgrade.cattle.io/exclusive";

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
    // The Job must outlast the delay, or its node would never be marked.
    let delay = delay(plan).ok().filter(|_| plan["spec"]["postCompleteDelay"].is_string());
    let ttl = delay.map_or(0, |delay| delay.as_secs() + 60).max(settings.ttl_seconds.into());
    let short_name = node.name().split('.').next().unwrap_or_default();
    json!({
        "apiVersion": "batch/v1", "kind": "Job",
        "metadata": {"name": shorten(format!("apply-{}-on-{short_name}-with-{hash}", plan.name())), "labels": labels},
        "spec": {
            "completions": 1,
            "parallelism": u8::from(is_applying(plan, hostname(node))),
            "activeDeadlineSeconds": deadline,
            "backoffLimit": settings.backoff_limit,
            "ttlSecondsAfterFinished": ttl,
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

    json!({
        "hostIPC": true, "hostNetwork": true, "hostPID": true, "restartPolicy": "Never",
        "serviceAccountName": spec["serviceAccountName"], "priorityClassName": spec["priorityClassName"],
        "tolerations": tolerations, "volumes": steps::volumes(plan),
        "initContainers": steps::before_upgrade(plan, node), "containers": [steps::upgrade(plan)],
        "affinity": {
            "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [one_of(HOSTNAME, hostname(node))]}},
            "podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{"labelSelector": rivals, "topologyKey": HOSTNAME}]},
        },
    })
}

/// The Plan's `postCompleteDelay`. Like Go, it knows no unit longer than an hour.
pub(super) fn delay(plan: &Value) -> Result<SignedDuration> {
    match plan["spec"]["postCompleteDelay"].as_str() {
        None | Some("0") => Ok(SignedDuration::ZERO),
        Some(text) => text.parse().with_context(|| format!("cannot decode the Plan {}", plan.name())),
    }
}

/// A Job's name becomes a label value, which holds 63 characters.
fn shorten(name: String) -> String {
    if name.len() <= 63 { name } else { format!("{name:.57}-{:.5}", hex_digest::<Sha256>(&name)) }
}
