//! Generates `config/crd/planreports.yaml` from [`Record`]. `make manifests` writes the file.

use std::{env, fs};

use planwatch_engine::stored::Record;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../config/crd/planreports.yaml");
const KEEP_UNKNOWN: &str = "x-kubernetes-preserve-unknown-fields";

/// For the fields of the engine's types whose own comments do not serve a reader of `kubectl explain`.
const DESCRIPTIONS: [(&str, &str); 3] = [
    ("/jobs/items/properties/state", "Running, Stuck, Failed or Succeeded."),
    ("/jobs/items/properties/step", "Admission, Scheduling, Prepare, Cordon, Drain or Upgrade."),
    ("/findings/items/properties/fixes/items/properties/patch", "A JSON merge patch for the Plan."),
];

/// A type's JSON schema as a structural one that takes what a later version writes: nothing is required, an enum is any
/// string, and no object is pruned. A rollback applies this CRD over that version's reports.
fn structural(schema: &Value) -> Value {
    let mut variants = ["anyOf", "oneOf"].iter().filter_map(|key| schema[key].as_array()).flatten();
    let mut plain = variants.find(|variant| variant["type"] != "null").map_or_else(|| shape(schema), structural);
    if schema["oneOf"].is_array() {
        plain = json!({"type": "string"});
    }
    if let Some(text) = schema["description"].as_str() {
        plain["description"] = text.replace('\n', " ").replace("`None`", "absent").replace('`', "").into();
    }
    plain
}

fn shape(schema: &Value) -> Value {
    // An `Option` lists its type before "null", and a `Value` has none.
    match schema["type"].as_str().or(schema["type"][0].as_str()).unwrap_or("object") {
        "array" => json!({"type": "array", "items": structural(&schema["items"])}),
        "object" => {
            let mut object = json!({"type": "object", KEEP_UNKNOWN: true});
            if let Some(fields) = schema["properties"].as_object() {
                let fields: Map<_, _> = fields.iter().map(|(name, field)| (name.clone(), structural(field))).collect();
                object["properties"] = fields.into();
            }
            object
        }
        scalar => match schema["format"].as_str() {
            Some(format @ ("date-time" | "int64")) => json!({"type": scalar, "format": format}),
            _ => json!({"type": scalar}),
        },
    }
}

fn status() -> Value {
    let generator = SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true).into_generator();
    let mut status = structural(generator.into_root_schema_for::<Record>().as_value());
    for (field, text) in DESCRIPTIONS {
        status["properties"].pointer_mut(field).unwrap()["description"] = text.into();
    }
    status
}

fn crd() -> Value {
    let column = |name: &str, kind: &str, path: &str| json!({"name": name, "type": kind, "jsonPath": path});
    let columns = [
        column("Schedulable", "string", ".status.schedulable"),
        column("Diagnosis", "string", ".status.diagnosis"),
        column("Selected", "integer", ".status.nodes.selected"),
        column("Upgraded", "integer", ".status.nodes.upgraded"),
        column("Blocked", "integer", ".status.nodes.blocked"),
        column("Held", "boolean", ".status.held"),
        column("Age", "date", ".metadata.creationTimestamp"),
        json!({"name": "Message", "type": "string", "jsonPath": ".status.message", "priority": 1}),
    ];
    let schema = json!({
        "description": "What planwatch knows of the Plan with the same name. It stays current while the Plan's conditions are held, and is kept for 30 days after the Plan is deleted.",
        "type": "object",
        KEEP_UNKNOWN: true,
        "properties": {
            "apiVersion": {"type": "string"}, "kind": {"type": "string"}, "metadata": {"type": "object"}, "status": status(),
        },
    });
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {
            "name": "planreports.planwatch.dev",
            // Deleting the CRD deletes every report, so Flux and Argo CD are told to leave it.
            "annotations": {
                "kustomize.toolkit.fluxcd.io/prune": "disabled",
                "argocd.argoproj.io/sync-options": "Prune=false,Delete=false",
            },
        },
        "spec": {
            "group": "planwatch.dev",
            "names": {"kind": "PlanReport", "listKind": "PlanReportList", "plural": "planreports", "singular": "planreport"},
            "scope": "Namespaced",
            "versions": [{
                "name": "v1alpha1", "served": true, "storage": true, "subresources": {"status": {}},
                "additionalPrinterColumns": columns, "schema": {"openAPIV3Schema": schema},
            }],
        },
    })
}

#[test]
fn the_shipped_crd_is_up_to_date() {
    let yaml = serde_saphyr::to_string(&crd()).unwrap();
    let text = format!("# Generated from the Rust type of a PlanReport's status by `make manifests`.\n{yaml}");
    if env::var("UPDATE").is_ok_and(|update| update == "1") {
        fs::write(FILE, &text).unwrap();
    }
    assert!(fs::read_to_string(FILE).unwrap() == text, "config/crd/planreports.yaml is stale: run `make manifests`");
}

#[test]
fn a_reason_or_a_state_is_any_string() {
    let fields = &status()["properties"];
    let (job, finding) = (&fields["jobs"]["items"]["properties"], &fields["findings"]["items"]["properties"]);
    for field in [&job["state"], &job["step"], &job["cause"], &finding["reason"], &finding["severity"]] {
        assert_eq!(field["type"], "string");
        assert!(field.as_object().unwrap().keys().all(|key| key == "type" || key == "description"), "{field}");
    }
}
