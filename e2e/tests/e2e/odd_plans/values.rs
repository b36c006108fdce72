//! Specs drawn from a CRD's schema, with the values that people get wrong.

use fastrand::Rng;
use planwatch_e2e::json::Json;
use serde_json::{Value, json};

/// The one field of the spec that is to differ from an ordinary Plan's, and its value.
pub fn odd_field(rng: &mut Rng, spec: &Value) -> (String, Value) {
    let fields: Vec<_> = properties(spec).flat_map(|field| vec![field; leaves(field.1).isqrt()]).collect();
    let (name, schema) = fields[rng.usize(..fields.len())];
    (name.clone(), draw(rng, name, schema, true))
}

fn properties(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

fn leaves(schema: &Value) -> usize {
    let schema = schema.get("items").unwrap_or(schema);
    properties(schema).map(|(_, inner)| leaves(inner)).sum::<usize>().max(1)
}

/// One path through the value is odd. The rest is ordinary, so that one refusal seldom hides another.
fn draw(rng: &mut Rng, name: &str, schema: &Value, is_odd: bool) -> Value {
    if is_odd && rng.u8(..40) == 0 {
        return one_of(rng, &json!([1, "yes", true, [], {}, 1.5, [null]]), true);
    }
    match schema["type"].text() {
        "array" => {
            let count = if is_odd && rng.u8(..4) == 0 { 2 } else { 1 };
            (1..=count).map(|at| draw(rng, name, &schema["items"], is_odd && at == count)).collect()
        }
        "object" if schema["properties"].is_object() => {
            let fields: Vec<_> = properties(schema).flat_map(|field| vec![field.0; leaves(field.1).isqrt()]).collect();
            let odd = Some(fields[rng.usize(..fields.len())]).filter(|_| is_odd);
            let mut object = json!({});
            for (key, inner) in properties(schema) {
                let is_usual = name == "window" || schema["required"].items().contains(&json!(key));
                let is_left_out = if odd == Some(key) { rng.u8(..12) == 0 } else { !is_usual && rng.u8(..5) > 0 };
                if !is_left_out {
                    object[key] = draw(rng, key, inner, odd == Some(key));
                }
            }
            object
        }
        "object" => {
            let (key_is_odd, text) = (is_odd && rng.u8(..3) == 0, json!({"type": "string"}));
            let key = draw(rng, "key", &text, key_is_odd);
            json!({key.as_str().unwrap_or("a"): draw(rng, "value", &text, is_odd && !key_is_odd)})
        }
        "boolean" => json!(rng.bool()),
        "integer" => one_of(rng, &json!([1, 0, -1, 420, 644, 2_147_483_647, 2_147_483_648_u32, i64::MAX]), is_odd),
        _ => one_of(rng, &texts(name), is_odd),
    }
}

/// The first is the ordinary one.
fn one_of(rng: &mut Rng, choices: &Value, is_odd: bool) -> Value {
    choices[if is_odd { rng.usize(..choices.items().len()) } else { 0 }].clone()
}

#[rustfmt::skip]
fn texts(field: &str) -> Value {
    let (full, over) = ("a".repeat(63), "a".repeat(64));
    match field {
        "postCompleteDelay" => json!(["1s", "0", "", "1d", "30", "1h30m", "-1s", ".5m", "5M", "1h 5m", "900000h", "9999999h"]),
        "timeout" => json!(["90s", 0, 90, -1, 90_000_000_000_u64, "90", "0", "", "2min", "1.5m", "-1m", "1d"]),
        "startTime" | "endTime" => json!([if field == "endTime" { "23:59" } else { "00:00" },
            "", "9", "9:5", "24:00", "7pm", "7PM", "7:30pm", "07:30pm", "0900", "9:00:00.5", "9.30", "0am"]),
        "timeZone" => json!(["UTC", "", "Local", "utc", "CET", "CEST", "Europe/Oslo", "europe/oslo", "Etc/GMT+2", "+02:00", "Europe"]),
        "days" => json!(["monday", "Monday", "mo", "tues", "0", "7", 1, "mon-fri", ""]),
        "image" => json!(["example/shell", "", "example/Shell", "a:1", " a", "a:1+2", "https://example.com/a", "example.com:5000/a"]),
        "operator" => json!(["Exists", "In", "NotIn", "Equal", "DoesNotExist", "exists", "Gt", ""]),
        "effect" => json!(["NoExecute", "NoSchedule", "PreferNoSchedule", "noschedule", ""]),
        "path" | "source" | "destination" | "localhostProfile" =>
            json!(["/data", "", "data", "/host", "/host/", "/a/../b", "../pod", "/run/system-upgrade/pod", "/a:b", "/a b"]),
        "fieldPath" => json!(["spec.nodeName", "", "spec.host", "status.phase", "status.hostIPs", "metadata.labels",
            "metadata.labels['a']", "metadata.labels['a b']", "metadata.annotations['Example.com/A']"]),
        "apiVersion" => json!(["v1", "", "v2"]),
        "resource" => json!(["limits.cpu", "requests.memory", "limits.hugepages-2Mi", "cpu", "limits.gpu", ""]),
        "divisor" => json!(["1", 1, 0, 2, "1m", "1000m", "1Mi", "1024", "1k", "1e3", "1e1.5", "1MB"]),
        "type" => json!(["RuntimeDefault", "Localhost", "Unconfined", "unconfined", ""]),
        "procMount" => json!(["Default", "Unmasked", "default", ""]),
        "add" | "drop" => json!(["SYS_BOOT", "CAP_SYS_ADMIN", "SYS_ADMIN", "ALL", ""]),
        "runAsUserName" => json!(["admin", "NT AUTHORITY\\SYSTEM", "a\\b\\c", "a@b", "..", ""]),
        "version" => json!(["v2", "", "v2+build", "v2+", "_2", "a/b", "1:2.3", "v2 ", "V2_0", "ü", full, over]),
        "value" | "values" => json!(["a", "", "a b", "A_b.c", "a-", "a/b", "$(LATEST_VERSION)", "$(LATEST_HASH)",
            "$(LATEST_HASH)-$(LATEST_HASH)", "$(VERSION)", "$LATEST_VERSION", full, over]),
        _ => json!(["creds", "", "Creds", "a.b", "a_b", "a b", "a-", "1a", "a=b", "example.com/a", "a/b/c", "..", "ü",
            "host-root", "secret-creds", full, over]),
    }
}

/// The fields that the stand-in's Job carries, for want of SUC's own CRD.
pub fn stand_in_schema() -> Value {
    let [text, flag, number] = ["string", "boolean", "integer"].map(|kind| json!({"type": kind}));
    let list = |item: Value| json!({"type": "array", "items": item});
    let object =
        |required: &[&str], fields: Value| json!({"type": "object", "required": required, "properties": fields});
    let key = object(&["key"], json!({"name": text, "key": text}));
    let from = json!({"fieldRef": object(&["fieldPath"], json!({"fieldPath": text})), "secretKeyRef": key});
    let volume = json!({"name": text, "source": text, "destination": text});
    let context = json!({
        "privileged": flag, "allowPrivilegeEscalation": flag, "runAsUser": number, "procMount": text,
        "seccompProfile": object(&["type"], json!({"type": text, "localhostProfile": text})),
    });
    let step = json!({
        "image": text,
        "envs": list(object(&["name"], json!({"name": text, "value": text, "valueFrom": object(&[], from)}))),
        "volumes": list(object(&["name", "source", "destination"], volume)),
        "securityContext": object(&[], context),
    });
    let step = object(&["image"], step);
    let toleration = json!({"key": text, "operator": text, "value": text, "effect": text, "tolerationSeconds": number});
    let fields = json!({
        "prepare": step, "upgrade": step, "tolerations": list(object(&[], toleration)), "priorityClassName": text,
        "postCompleteLabels": {"type": "object", "additionalProperties": text},
    });
    json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true, "properties": fields})
}
