//! Documents to objects: unwraps lists, passes over other kinds, and notes placeholders.

use planwatch_engine::{Key, Kind, Object};
use serde_json::Value;

use crate::decode::{Listed, decode_traced};

/// An object, and the path to it within its document.
pub(super) struct Found {
    pub kind: Kind,
    /// The index of its document, and the dotted path to it in that, with a dot at the end.
    pub place: (usize, String),
    pub object: Listed,
}

/// What the documents of a file hold.
#[derive(Default)]
pub(super) struct Haul {
    pub found: Vec<Found>,
    /// The index of each document with what looks like a Plan of another type. It must not pass in silence.
    pub strays: Vec<usize>,
}

/// `of_list` is the type of a typed list such as `NodeList`, whose items do not state their own.
pub(super) fn collect(mut value: Value, of_list: (&str, &str), place: (usize, String), haul: &mut Haul) {
    let text = |key: &str, inherited: &str| value[key].as_str().unwrap_or(inherited).to_owned();
    let (api_version, kind) = (text("apiVersion", of_list.0), text("kind", of_list.1));
    let items = match (&mut value, kind.strip_suffix("List")) {
        (Value::Array(items), _) => Some((std::mem::take(items), "", "")),
        (Value::Object(map), Some(of)) => {
            map.get_mut("items").and_then(Value::as_array_mut).map(|items| (std::mem::take(items), of, "items."))
        }
        _ => None,
    };
    if let Some((items, of, key)) = items {
        for (index, item) in items.into_iter().enumerate() {
            let path = format!("{}{key}{index}.", place.1);
            collect(item, (&api_version, of), (place.0, path), haul);
        }
        return;
    }
    let group = api_version.split_once('/').map_or("", |(group, _)| group);
    let is_it = |known: &&Kind| {
        let served = match known {
            Kind::Plan => api_version == known.api_version(),
            Kind::Event => matches!(group, "" | "events.k8s.io"),
            _ => known.group() == group,
        };
        known.name() == kind && served
    };
    // A kustomization's `target` or a Helm value can have a `kind` too. An object has metadata.
    let is_object = !api_version.is_empty() && (kind == "Plan" || value["metadata"].is_object());
    if let Some(&kind) = Kind::ALL.iter().find(is_it).filter(|_| is_object) {
        haul.found.push(Found { kind, place, object: decode(kind, value) });
    } else if is_meant_as_plan(&value) {
        haul.strays.push(place.0);
    }
}

fn is_meant_as_plan(value: &Value) -> bool {
    let spec = &value["spec"];
    let is_of_suc = value["apiVersion"].as_str().is_some_and(|version| version.starts_with(Kind::Plan.group()));
    spec["upgrade"]["image"].is_string()
        && (is_of_suc || spec["nodeSelector"].is_object() || spec["concurrency"].is_number())
}

fn decode(kind: Kind, mut value: Value) -> Listed {
    let name = |key: &str| value["metadata"][key].as_str().unwrap_or_default();
    let key = Key::new(name("namespace"), name("name"));
    if key.name.is_empty() {
        return Err((key, "metadata.name: it is missing".into()));
    }
    let (mut unrendered, mut unknown) = (Vec::new(), Vec::new());
    if kind == Kind::Plan {
        super::schema::unknown_fields(&value, "", "", &mut unknown);
    }
    // What the API server has stored is rendered, whatever it looks like.
    if kind == Kind::Plan && name("uid").is_empty() {
        placeholders(&value["spec"], "spec", &mut unrendered);
        placeholders(&value["metadata"]["namespace"], "metadata.namespace", &mut unrendered);
        placeholders(&value["metadata"]["name"], "metadata.name", &mut unrendered);
    }
    loop {
        match decode_traced(kind, &value) {
            Ok(Object::Plan(mut plan)) => {
                (plan.unrendered, plan.unknown_fields) = (unrendered, unknown);
                return Ok(Object::Plan(plan));
            }
            Ok(object) => return Ok(object),
            Err((path, why)) if !relax(&mut value, &path, &unrendered) => return Err((key, format!("{path}: {why}"))),
            Err(_) => {}
        }
    }
}

fn placeholders(value: &Value, path: &str, found: &mut Vec<String>) {
    match value {
        Value::String(text) if text.contains("${") => found.push(path.into()),
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(at, item)| placeholders(item, &format!("{path}.{at}"), found));
        }
        Value::Object(map) if map.keys().any(|key| key.contains("${")) => found.push(path.into()),
        Value::Object(map) => map.iter().for_each(|(key, item)| placeholders(item, &format!("{path}.{key}"), found)),
        _ => {}
    }
}

/// Mends a string where another type belongs: a placeholder is left out, and kubectl's `yes` and `off` are booleans.
fn relax(root: &mut Value, path: &str, unrendered: &[String]) -> bool {
    let pointer = |path: &str| format!("/{}", path.replace('.', "/"));
    let Some(slot) = root.pointer_mut(&pointer(path)) else { return false };
    match slot.as_str().map(str::to_lowercase).as_deref() {
        Some("y" | "yes" | "on") => *slot = true.into(),
        Some("n" | "no" | "off") => *slot = false.into(),
        Some(_) if unrendered.iter().any(|known| known == path) => {
            let (parent, last) = path.rsplit_once('.').unwrap_or_default();
            match root.pointer_mut(&pointer(parent)) {
                Some(Value::Object(map)) => drop(map.shift_remove(last)),
                Some(Value::Array(items)) => items.clear(),
                _ => return false,
            }
        }
        _ => return false,
    }
    true
}
