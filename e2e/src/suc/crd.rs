//! A Plan CRD with SUC's names, columns and status. Its spec accepts anything.

use anyhow::Result;
use serde_json::{Map, Value, json};

use crate::{Cluster, api::CRD};

pub const PLAN_CRD: &str = "plans.upgrade.cattle.io";

/// How `status.conditions` merges: as a whole up to SUC v0.15.2, by type since.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConditionList {
    Atomic,
    Map,
}

/// Creates the CRD, or overwrites its spec and with it any added column.
pub fn install_crd(cluster: &Cluster, list: ConditionList) -> Result<()> {
    let crd = definition(list);
    if cluster.api.get(CRD, PLAN_CRD)?.is_null() {
        cluster.api.create(CRD, &crd)?;
    } else {
        cluster.api.patch(CRD, PLAN_CRD, &crd)?;
    }
    cluster.wait_for_crd(PLAN_CRD)
}

fn definition(list: ConditionList) -> Value {
    let string = json!({"type": "string"});
    let fields: Map<_, _> = ["type", "status", "reason", "message", "lastUpdateTime", "lastTransitionTime"]
        .into_iter()
        .map(|field| (field.to_owned(), string.clone()))
        .collect();
    let mut conditions =
        json!({"type": "array", "items": {"type": "object", "required": ["type", "status"], "properties": fields}});
    if list == ConditionList::Map {
        conditions["x-kubernetes-list-type"] = json!("map");
        conditions["x-kubernetes-list-map-keys"] = json!(["type"]);
    }
    let columns = [
        ("Image", ".spec.upgrade.image", 0),
        ("Channel", ".spec.channel", 0),
        ("Version", ".spec.version", 0),
        ("Complete", ".status.conditions[?(@.type=='Complete')].status", 0),
        ("Message", ".status.conditions[?(@.message!='')].message", 0),
        ("Applying", ".status.applying", 10),
    ]
    .map(|(name, path, priority)| json!({"name": name, "type": "string", "jsonPath": path, "priority": priority}));
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": PLAN_CRD},
        "spec": {
            "group": "upgrade.cattle.io", "scope": "Namespaced",
            "names": {"kind": "Plan", "plural": "plans", "singular": "plan"},
            "versions": [{
                "name": "v1", "served": true, "storage": true,
                "subresources": {"status": {}},
                "additionalPrinterColumns": columns,
                "schema": {"openAPIV3Schema": {"type": "object", "properties": {
                    "spec": {"type": "object", "x-kubernetes-preserve-unknown-fields": true},
                    "status": {"type": "object", "properties": {
                        "conditions": conditions, "latestVersion": string, "latestHash": string,
                        "applying": {"type": "array", "items": string},
                    }},
                }}},
            }],
        },
    })
}
