//! The file that `planwatch snapshot` writes.

use std::collections::BTreeMap;

use jiff::Timestamp;
use planwatch_engine::{Coverage, Key, Kind, Snapshot};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const API_VERSION: &str = "planwatch.dev/v1alpha1";
/// Raise it only when an older planwatch would misread the file, and go on reading every earlier one.
const FORMAT_VERSION: u64 = 1;

/// All of a saved snapshot but its objects.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Header {
    format_version: u64,
    pub taken_at: Timestamp,
    #[serde(default)]
    namespace: Option<String>,
    #[serde(default)]
    coverage: BTreeMap<String, Value>,
    #[serde(default)]
    undecodable: Vec<(String, String, String, String)>,
}

/// Kinds are stored by name, since a later planwatch may have read some that this one does not know.
fn known(name: &str) -> Option<Kind> {
    Kind::ALL.iter().copied().find(|kind| kind.name() == name)
}

impl Header {
    /// Reads a document's header, if the document is a snapshot.
    pub fn of(document: &Value) -> Option<Result<Self, String>> {
        let ours = document["apiVersion"].as_str()?.starts_with("planwatch.dev/") && document["kind"] == "Snapshot";
        ours.then(|| match document["formatVersion"].as_u64() {
            Some(newer) if newer > FORMAT_VERSION => {
                Err(format!("it is a snapshot in format {newer}, which needs a newer planwatch"))
            }
            _ => Self::deserialize(document).map_err(|error| format!("the snapshot's header is damaged: {error}")),
        })
    }

    pub fn restore(self, snapshot: &mut Snapshot) {
        snapshot.namespace = self.namespace;
        for (kind, coverage) in self.coverage {
            let coverage = Coverage::deserialize(coverage)
                .unwrap_or_else(|_| Coverage::Unreadable("it takes a newer planwatch to tell what was listed".into()));
            snapshot.coverage.extend(known(&kind).map(|kind| (kind, coverage)));
        }
        for (kind, namespace, name, why) in self.undecodable {
            if let Some(kind) = known(&kind) {
                snapshot.insert_undecodable(kind, Key { namespace, name }, why);
            }
        }
    }
}

/// The snapshot as one document. It holds only what the engine's model holds.
pub fn save(snapshot: &Snapshot, taken_at: Timestamp) -> Value {
    let broken = snapshot
        .undecodable
        .iter()
        .map(|((kind, key), why)| (kind.name().into(), key.namespace.clone(), key.name.clone(), why.clone()));
    let namespace = snapshot.namespace.clone();
    let coverage = snapshot.coverage.iter().map(|(kind, coverage)| (kind.name().into(), json!(coverage))).collect();
    let header =
        Header { format_version: FORMAT_VERSION, taken_at, namespace, coverage, undecodable: broken.collect() };
    let typed = |api_version: &str, kind: &str, rest: Value| {
        let mut object = json!({ "apiVersion": api_version, "kind": kind });
        object.as_object_mut().into_iter().zip(rest.as_object()).for_each(|(object, rest)| object.extend(rest.clone()));
        object
    };
    let objects = Kind::ALL.iter().flat_map(|kind| {
        snapshot.keys(*kind).into_iter().filter_map(move |key| {
            let mut object = snapshot.to_json(*kind, &key)?;
            drop_defaults(&mut object);
            Some(typed(kind.api_version(), kind.name(), object))
        })
    });
    let mut document = typed(API_VERSION, "Snapshot", json!(header));
    document["items"] = objects.collect();
    document
}

/// Leaves out what reads back the same when absent. An empty label value, `{}` and `false` can each mean something.
fn drop_defaults(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_defaults),
        Value::Object(map) => map.retain(|key, value| {
            let is_labels = matches!(key.as_str(), "labels" | "matchLabels" | "postCompleteLabels")
                || (key == "nodeSelector" && value.get("matchExpressions").is_none());
            if !is_labels {
                drop_defaults(value);
            }
            !(value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty))
        }),
        _ => {}
    }
}
