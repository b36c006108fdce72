//! SUC's hash of a Plan, which names a rollout, and the digests that stand for what is pruned from a Plan.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde_json::{Value, json};
use sha2::{Digest, Sha224};

use crate::model::{Labels, PlanDigests, PlanSpec};

/// Lists the dotted paths of more fields to hash, with commas between.
const ANNOTATION: &str = "upgrade.cattle.io/digest";

pub fn sha224(parts: &[&str]) -> String {
    Sha224::digest(parts.concat()).iter().fold(String::new(), |mut hex, byte| {
        let _ = write!(hex, "{byte:02x}");
        hex
    })
}

/// Whether SUC copies a Plan's label to its pods.
pub fn is_copied(key: &str) -> bool {
    !key.contains("cattle.io/")
}

pub fn is_copied_annotation(key: &str) -> bool {
    is_copied(key) && !key.contains("kubectl.kubernetes.io/")
}

/// The names of the Secrets whose content is in the hash.
pub fn hashed_secrets(spec: &PlanSpec) -> Vec<&str> {
    spec.secrets.iter().filter(|secret| !secret.ignore_updates).map(|secret| &*secret.name).collect()
}

/// `spec` must not be pruned yet.
pub fn digests(spec: &PlanSpec, labels: &Labels, annotations: &Labels) -> PlanDigests {
    let containers = spec.prepare.iter().chain([&spec.upgrade]).map(|container| {
        let values: Vec<_> = container.envs.iter().map(|env| [&env.name, &env.value]).collect();
        json!([container.command, container.args, values])
    });
    let copied: BTreeMap<_, _> = annotations.iter().filter(|(key, _)| is_copied_annotation(key)).collect();
    let mut digests = PlanDigests {
        containers: sha224(&[&containers.collect::<Value>().to_string()]),
        pod_metadata: copied.iter().map(|(key, value)| sha224(&[key, "=", value])).collect(),
        ..PlanDigests::default()
    };
    let Some(paths) = annotations.get(ANNOTATION) else { return digests };

    let mut plan = json!({ "metadata": { "labels": labels, "annotations": copied }, "spec": spec });
    as_marshalled(&mut plan["spec"]);
    let fields: String = paths.split(',').map(|path| field(&plan, path)).collect();
    // Others write to the metadata and the status, and Go respells a duration.
    let is_exact = paths.split(',').all(|path| match path {
        "spec" | "spec.postCompleteDelay" => spec.post_complete_delay.is_empty(),
        _ => !["metadata", "status", "kind", "apiVersion"].iter().any(|root| path.starts_with(root)),
    });
    if !fields.is_empty() || !is_exact {
        digests.hashed_fields = sha224(&[&fields]);
        digests.hash = (is_exact && !spec.version.is_empty())
            .then(|| sha224(&[&spec.version.replace('+', "-"), &spec.service_account_name, &fields]));
    }
    digests
}

/// Leaves what SUC's Go types leave when they are written as JSON.
pub fn as_marshalled(value: &mut Value) {
    /// The other flags and numbers are pointers, which keep a `false` or a `0`.
    const OMITTED_IF_ZERO: [&str; 7] =
        ["concurrency", "cordon", "disableEviction", "exclusive", "force", "ignoreUpdates", "skipWaitForDeleteTimeout"];
    match value {
        Value::Array(items) => items.iter_mut().for_each(as_marshalled),
        Value::Object(map) => map.retain(|key, value| {
            if let ("resourceFieldRef", Value::Object(reference)) = (key.as_str(), &mut *value) {
                reference.entry("divisor").or_insert("0".into());
            }
            if !key.ends_with("Labels") {
                as_marshalled(value);
            }
            match value {
                Value::Null => false,
                Value::String(text) => !text.is_empty() || key == "path",
                Value::Array(items) => !items.is_empty(),
                _ if OMITTED_IF_ZERO.contains(&key.as_str()) => *value != false && *value != 0,
                _ => key != "hasValue" && key != "hasPath",
            }
        }),
        _ => {}
    }
}

/// What SUC hashes for a path. Of a list that is only the first item.
fn field(plan: &Value, path: &str) -> String {
    let value = path.split('.').fold(plan, |value, key| &value[key]);
    printed(if value.is_array() { &value[0] } else { value }).trim().into()
}

/// As Go's `fmt.Sprint` has it.
fn printed(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Number(number) if number.is_f64() => number.as_f64().unwrap_or_default().to_string(),
        Value::Array(items) => format!("[{}]", items.iter().map(printed).collect::<Vec<_>>().join(" ")),
        Value::Object(map) => {
            let sorted: BTreeMap<_, _> = map.iter().collect();
            let entries: Vec<_> = sorted.iter().map(|(key, value)| format!("{key}:{}", printed(value))).collect();
            format!("map[{}]", entries.join(" "))
        }
        other => other.to_string(),
    }
}
