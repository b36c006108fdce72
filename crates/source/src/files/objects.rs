//! Documents to objects: unwraps lists, passes over other kinds, and notes placeholders.

use planwatch_engine::{Key, Kind, Object};
use serde_json::Value;

use crate::decode::{Listed, decode_traced};

/// An object, and the path to it within its document.
#[derive(Clone)]
pub(super) struct Found {
    pub kind: Kind,
    /// The index of its document, and the dotted path to it in that, with a dot at the end.
    pub place: (usize, String),
    pub object: Listed,
    /// It has a UID, and so was read from a cluster.
    pub is_stored: bool,
}

/// What the documents of a file hold.
#[derive(Default)]
pub(super) struct Haul {
    pub found: Vec<Found>,
    /// The index of each document with a mistyped object, and the kind that was meant. It must not pass in silence.
    pub strays: Vec<(usize, Kind)>,
    /// The names of the `ServiceAccounts` that its role bindings name.
    pub bound: Vec<String>,
    /// The objects are a saved snapshot's, and so are already pruned.
    pub is_snapshot: bool,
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
        let is_stored = value["metadata"]["uid"].is_string();
        haul.found.push(Found { kind, place, is_stored, object: decode(kind, value, haul.is_snapshot) });
    } else if group == "rbac.authorization.k8s.io" {
        let accounts = value["subjects"].as_array().into_iter().flatten().filter(|own| own["kind"] == "ServiceAccount");
        haul.bound.extend(accounts.filter_map(|account| account["name"].as_str()).map(String::from));
    } else if is_meant_as_plan(&value) {
        haul.strays.push((place.0, Kind::Plan));
    } else if value["metadata"]["name"].is_string() {
        let is_meant = |known: &&Kind| known.name().eq_ignore_ascii_case(&kind) && known.group() == group;
        haul.strays.extend(Kind::ALL.iter().find(is_meant).map(|kind| (place.0, *kind)));
    }
}

fn is_meant_as_plan(value: &Value) -> bool {
    let spec = &value["spec"];
    let is_of_suc = value["apiVersion"].as_str().is_some_and(|version| version.starts_with(Kind::Plan.group()));
    spec["upgrade"]["image"].is_string()
        && (is_of_suc || spec["nodeSelector"].is_object() || spec["concurrency"].is_number())
}

/// Whether a snapshot's Plan lost its arguments and annotations with no digest to stand for them, as in the first release.
fn lacks_digests(plan: &Value) -> bool {
    let upgrade = &plan["spec"]["upgrade"];
    let signs =
        [&plan["digests"], &plan["metadata"]["annotations"], &upgrade["args"], &upgrade["command"], &upgrade["envs"]];
    signs.iter().all(|sign| sign.is_null())
}

fn decode(kind: Kind, mut value: Value, is_saved: bool) -> Listed {
    // Those of a Plan that was copied out of a snapshot would hide its edits.
    if let Some(object) = value.as_object_mut().filter(|_| !is_saved) {
        object.shift_remove("digests");
    }
    let name = |key: &str| value["metadata"][key].as_str().unwrap_or_default();
    let key = Key::new(name("namespace"), name("name"));
    if key.name.is_empty() {
        return Err((key, "metadata.name: it is missing".into()));
    }
    let (mut unrendered, mut unknown) = (Vec::new(), Vec::new());
    if kind == Kind::Plan && value["digests"].is_null() {
        if let Some(path) = super::schema::misplaced_list(&value, "", "") {
            return Err((key, format!("{path}: invalid type: a list, expected a map")));
        }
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
                plan.digests.take_if(|_| is_saved && lacks_digests(&value));
                return Ok(Object::Plan(plan));
            }
            Ok(Object::Node(mut node)) if !is_saved => {
                node.spec.states_taints = !value["spec"]["taints"].is_null();
                node.spec.states_unschedulable = !value["spec"]["unschedulable"].is_null();
                return Ok(Object::Node(node));
            }
            Ok(object) => return Ok(object),
            Err((path, why)) if !leave_out(&mut value, &path, &unrendered) => {
                return Err((key, format!("{path}: {why}")));
            }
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

/// Leaves out a placeholder that stands where no string belongs, and says whether it was one.
fn leave_out(root: &mut Value, path: &str, unrendered: &[String]) -> bool {
    let (parent, last) = path.rsplit_once('.').unwrap_or_default();
    let is_placeholder = unrendered.iter().any(|known| known == path);
    match root.pointer_mut(&format!("/{}", parent.replace('.', "/"))).filter(|_| is_placeholder) {
        Some(Value::Object(map)) => map.shift_remove(last).is_some_and(|value| value.is_string()),
        Some(Value::Array(items)) => !std::mem::take(items).is_empty(),
        _ => false,
    }
}
