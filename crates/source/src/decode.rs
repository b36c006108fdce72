//! From JSON to a pruned object. One that does not decode fails alone, and says where.

use kube::api::ObjectMeta;
use planwatch_engine::{Key, Kind, Object, Objects};
use serde::Deserialize;
use serde_json::Value;

use crate::lean::Lean;

/// An object, or the key of one that does not decode and the reason.
pub type Listed = Result<Object, (Key, String)>;

/// Reads an object's identity, whatever state the rest of it is in.
pub(crate) fn identity(json: &str) -> ObjectMeta {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Identity {
        name: Option<String>,
        namespace: Option<String>,
        resource_version: Option<String>,
    }
    #[derive(Default, Deserialize)]
    struct Head {
        metadata: Identity,
    }
    let Identity { name, namespace, resource_version } =
        serde_json::from_str::<Head>(json).unwrap_or_default().metadata;
    ObjectMeta { name, namespace, resource_version, ..ObjectMeta::default() }
}

pub(crate) fn key_of(meta: &ObjectMeta) -> Key {
    Key::new(meta.namespace.as_deref().unwrap_or_default(), meta.name.as_deref().unwrap_or_default())
}

pub(crate) fn key_of_listed(object: &Listed) -> Key {
    object.as_ref().map_or_else(|(key, _)| key.clone(), |object| object.metadata().key())
}

/// Decodes and prunes an object, or says which one it was and where it went wrong.
pub(crate) fn decode(kind: Kind, json: &str) -> Listed {
    Object::decode(kind, &mut serde_json::Deserializer::from_str(json)).or_else(|_| {
        // The CRD of older SUCs keeps nulls, which SUC reads as absent fields.
        let failed = |why| (key_of(&identity(json)), why);
        let Lean(value) = serde_json::from_str(json).map_err(|error| failed(error.to_string()))?;
        decode_traced(kind, &value).map_err(|(path, why)| failed(format!("{path}: {why}")))
    })
}

/// Decodes an object, or gives the dotted path and the fault of the first value that is wrong.
pub(crate) fn decode_traced(kind: Kind, value: &Value) -> Result<Object, (String, String)> {
    let mut track = serde_path_to_error::Track::new();
    let decoded = Object::decode(kind, serde_path_to_error::Deserializer::new(value, &mut track));
    decoded.map_err(|error| {
        let segment = |segment: &serde_path_to_error::Segment| segment.to_string().trim_matches(['[', ']']).to_owned();
        let path: Vec<String> = track.path().iter().map(segment).collect();
        let advice = if error.to_string().ends_with("expected a string") { "; put it in quotes" } else { "" };
        (path.join("."), format!("{error}{advice}"))
    })
}

/// Says whether that changed anything.
pub(crate) fn insert(snapshot: &mut Objects, kind: Kind, object: Listed) -> bool {
    match object {
        Ok(object) => snapshot.insert(object),
        Err((key, why)) => snapshot.insert_undecodable(kind, key, &why),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plan_with_a_null_keeps_the_time_of_its_last_edit() {
        let managers = r#"[{"time": "2026-01-02T03:04:05Z", "fieldsV1": {"f:spec": {"f:version": {}}}}]"#;
        let plan = format!(
            r#"{{"kind": "Plan", "metadata": {{"name": "a", "managedFields": {managers}}}, "spec": {{"tolerations": null}}}}"#
        );
        let edited =
            decode(Kind::Plan, &plan).map(|object| if let Object::Plan(plan) = object { plan.edited } else { None });
        assert_eq!(edited, Ok("2026-01-02T03:04:05Z".parse().ok()));
    }
}
