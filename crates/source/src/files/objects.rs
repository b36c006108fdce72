//! Documents to objects: unwraps lists, passes over other kinds, and notes placeholders.

use planwatch_engine::{Answer, Key, Kind, Object};
use serde_json::Value;

use super::document::Fault;
use super::raw::Raw;
use super::template::is_templated;
use super::yaml::MOST_DEPTH;
use crate::decode::{Listed, decode_traced};
use crate::lean::Lean;

/// The most text of which a tree of values is built. The API server refuses an object of more than 3 MiB.
const MOST_OBJECT_BYTES: usize = 8 << 20;

/// An object, and the path to it within its document.
#[derive(Clone)]
pub(super) struct Found {
    pub kind: Kind,
    /// The index of its document, and the dotted path to it in that, with a dot at the end.
    pub place: (usize, String),
    pub object: Listed,
    /// It is a Plan with a UID, and so was read from a cluster.
    pub is_stored: bool,
    /// A Plan from a plain file as it was written, in JSON, for its dry run.
    pub written: String,
}

/// What the documents of a file hold.
#[derive(Default)]
pub(super) struct Collected {
    pub found: Vec<Found>,
    /// The index of each document with a mistyped object, and the kind that was meant. It must not pass in silence.
    pub strays: Vec<(usize, Kind)>,
    /// The names of the `ServiceAccounts` that its role bindings name.
    pub bound: Vec<String>,
    /// SUC's settings in each ConfigMap that has any. Only the one that SUC names is kept in the end.
    pub settings: Vec<(Key, Answer)>,
    /// The objects are a saved snapshot's, and so are already pruned.
    pub is_snapshot: bool,
}

/// The top-level fields that say what a document is.
pub(super) struct Head<'a> {
    whole: Raw<'a>,
    pub api_version: String,
    pub kind: String,
    pub items: Raw<'a>,
    /// Only on a pod of a snapshot.
    pub alike: Raw<'a>,
    pub alike_times: Raw<'a>,
    pub metadata: Raw<'a>,
    spec: Raw<'a>,
    subjects: Raw<'a>,
}

impl<'a> Head<'a> {
    /// `of_list` is the type of a typed list such as `NodeList`, whose items do not state their own.
    pub fn of(whole: Raw<'a>, of_list: (&str, &str)) -> Self {
        let [api_version, kind, items, alike, alike_times, metadata, spec, subjects] =
            whole.fields(["apiVersion", "kind", "items", "alike", "alikeTimes", "metadata", "spec", "subjects"]);
        let api_version = api_version.text().unwrap_or_else(|| of_list.0.into());
        let kind = kind.text().unwrap_or_else(|| of_list.1.into());
        Self { whole, api_version, kind, items, alike, alike_times, metadata, spec, subjects }
    }

    pub fn is_of_suc(&self) -> bool {
        self.api_version.starts_with(Kind::Plan.group())
    }

    fn is_meant_as_plan(&self) -> bool {
        let [upgrade, selector, concurrency] = self.spec.fields(["upgrade", "nodeSelector", "concurrency"]);
        upgrade.field("image").text().is_some() && (self.is_of_suc() || selector.is_map() || concurrency.is_number())
    }
}

/// Decodes one object at a time, and builds nothing of the kinds that are not read.
pub(super) fn collect(head: &Head, place: (usize, &str), collected: &mut Collected) -> Result<(), Fault> {
    let Head { whole, api_version, kind, metadata, .. } = head;
    let list = match kind.strip_suffix("List") {
        _ if whole.is_list() => Some((*whole, "", "")),
        Some(of) if head.items.is_list() => Some((head.items, of, "items.")),
        _ => None,
    };
    if let Some((items, of, key)) = list {
        if place.1.matches('.').count() > MOST_DEPTH {
            return Err(Fault::TooBig("it is nested too deep".into()));
        }
        return items.each(|index, item| {
            if !item.is_map() && !item.is_list() {
                return Ok(());
            }
            collect(&Head::of(item, (api_version, of)), (place.0, &format!("{}{key}{index}.", place.1)), collected)
        });
    }
    let group = api_version.split_once('/').map_or("", |(group, _)| group);
    let is_it = |known: &&Kind| {
        known.name() == kind
            && match known {
                Kind::Plan => api_version == known.api_version(),
                Kind::Event => matches!(group, "" | "events.k8s.io"),
                _ => known.group() == group,
            }
    };
    // A kustomization's `target` or a Helm value can have a `kind` too. An object has metadata.
    let is_object = !api_version.is_empty() && (kind == "Plan" || metadata.is_map());
    if let Some(&kind) = Kind::ALL.iter().find(is_it).filter(|_| is_object) {
        let is_document = place.1.is_empty() && !collected.is_snapshot;
        let object = read(kind, head, is_document, collected.is_snapshot)?;
        let is_stored = kind == Kind::Plan && metadata.field("uid").text().is_some();
        let written = if kind == Kind::Plan && !collected.is_snapshot { whole.0.into() } else { String::new() };
        collected.found.push(Found { kind, place: (place.0, place.1.into()), object, is_stored, written });
    } else if kind == "ConfigMap" && api_version == "v1" {
        if whole.0.contains("SYSTEM_UPGRADE_") {
            let [namespace, name] = metadata.fields(["namespace", "name"]).map(|own| own.text().unwrap_or_default());
            collected.settings.push((Key { namespace, name }, Answer::settings(whole.0)));
        }
    } else if group == "rbac.authorization.k8s.io" {
        head.subjects.each(|_, subject| {
            let [kind, name] = subject.fields(["kind", "name"]).map(Raw::text);
            collected.bound.extend(name.filter(|_| kind.as_deref() == Some("ServiceAccount")));
            Ok(())
        })?;
    } else if head.is_meant_as_plan() {
        collected.strays.push((place.0, Kind::Plan));
    } else if metadata.field("name").text().is_some() {
        let is_meant = |known: &&Kind| known.name().eq_ignore_ascii_case(kind) && known.group() == group;
        collected.strays.extend(Kind::ALL.iter().find(is_meant).map(|kind| (place.0, *kind)));
    }
    Ok(())
}

/// Only a Plan, whose every field is checked, and an object that does not decode as it stands, become a tree of values.
fn read(kind: Kind, head: &Head, is_document: bool, is_saved: bool) -> Result<Listed, Fault> {
    let direct =
        (kind != Kind::Plan).then(|| Object::decode(kind, &mut serde_json::Deserializer::from_str(head.whole.0)).ok());
    let mut object = if let Some(object) = direct.flatten().filter(|object| !object.metadata().name.is_empty()) {
        Ok(object)
    } else {
        let value = tree(kind, head.whole)?;
        if kind == Kind::Plan && is_document && is_templated(&value) {
            return Err(Fault::Template);
        }
        decode(kind, value, is_saved)
    };
    if let Ok(Object::Node(node)) = &mut object
        && !is_saved
    {
        // Applying `taints: null` removes a node's taints, while leaving the key out does not.
        let [taints, unschedulable] = head.spec.fields(["taints", "unschedulable"]);
        node.spec.states_taints = !taints.0.is_empty();
        node.spec.states_unschedulable = !matches!(unschedulable.0, "" | "null");
    }
    Ok(object)
}

fn tree(kind: Kind, json: Raw) -> Result<Value, Fault> {
    if json.0.len() > MOST_OBJECT_BYTES {
        let (kind, size) = (kind.name(), MOST_OBJECT_BYTES >> 20);
        return Err(Fault::Unusable(format!("it has a {kind} of more than {size} MiB, which no API server accepts")));
    }
    let Lean(value) = serde_json::from_str(json.0)
        .map_err(|error| Fault::Malformed { why: format!("{error} of a {}", kind.name()), line: 0 })?;
    Ok(value)
}

/// Whether a snapshot's Plan lost its arguments and annotations with no digest in their place, as in the first release.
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

/// Removes a placeholder from a field that is not a string. Returns whether the value was a placeholder.
fn leave_out(root: &mut Value, path: &str, unrendered: &[String]) -> bool {
    let (parent, last) = path.rsplit_once('.').unwrap_or_default();
    let is_placeholder = unrendered.iter().any(|known| known == path);
    match root.pointer_mut(&format!("/{}", parent.replace('.', "/"))).filter(|_| is_placeholder) {
        Some(Value::Object(map)) => map.shift_remove(last).is_some_and(|value| value.is_string()),
        Some(Value::Array(items)) => !std::mem::take(items).is_empty(),
        _ => false,
    }
}
